# Table 10: CNN-1D.
defaults: [resnet8, _self_]
skips: false
unit: conv
neck: []
