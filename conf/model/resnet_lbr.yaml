# Table 10: ResNet-1D LBR.
defaults: [resnet8, _self_]
unit: conv
