# @package _global_
defaults:
  - override /loss: relative
  - override /optim: one_cycle
  - override /model: pooled

data:
  batch_size: 100
trainer:
  max_epochs: 2
