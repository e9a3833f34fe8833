# @package _global_
# The network together with the loss and recipe that suit it.
defaults:
  - override /loss: voting
  - override /optim: one_cycle

model:
  _target_: dimtrack.nets.compact.Compact
  channels: 16
  dilations: [1, 2, 4, 6]
  kernel: 3
  stem_kernel: 17
  normalise: standard
data:
  batch_size: 256
trainer:
  max_epochs: 4
