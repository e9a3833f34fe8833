_target_: dimtrack.nets.resnet.ResNet
channels: [8, 16, 32, 64]
depth: 2
kernel: 7
skips: true
unit: cbr
neck: [256, 64]
