# @package _global_
# The shipped compact-clutter weights are this run's model file.
defaults:
  - override /data: clutter
  - override /model: compact_robust

null_profiles: 300000
data:
  count: 400000
  validation_share: 0.05
trainer:
  max_epochs: 3
