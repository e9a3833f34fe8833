# Table 10: ResNet-1D CBL+LBR.
defaults: [resnet8, _self_]
unit: cbl
