defaults: [resnet8, _self_]
depth: 4
neck: [328, 64]  # brings it to the paper's 228,000 parameters more than ResNet-8
