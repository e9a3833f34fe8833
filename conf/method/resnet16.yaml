defaults: [resnet8, _self_]

label: ResNet-16
model: resnet16
