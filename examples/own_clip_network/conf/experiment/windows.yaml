# @package _global_
defaults:
  - override /data: clips
  - override /loss: soft_iou
  - override /optim: one_cycle
  - override /model: contrast

data:
  window: 8
  simulated: 60
  count: 4000
  batch_size: 16
trainer:
  max_epochs: 2
