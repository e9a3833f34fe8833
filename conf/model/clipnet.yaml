# @package _global_
# The network together with the data, loss and recipe that suit it.
defaults:
  - override /data: clips
  - override /loss: verdict
  - override /optim: one_cycle

model:
  _target_: dimtrack.nets.clipnet.ClipNet
  channels: 32
  dilations: [1, 2, 1, 1, 2]
  inputs: [residual, sides, scene, clutter]
optim:
  lr: 5.0e-3
  weight_decay: 0.1
trainer:
  max_epochs: 12
