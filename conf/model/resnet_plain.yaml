# Table 10: ResNet-1D.
defaults: [resnet8, _self_]
unit: conv
neck: []
