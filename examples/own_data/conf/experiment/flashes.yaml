# @package _global_
defaults:
  - override /data: flashes
  - override /model: compact

metrics:
  center_error:
    _target_: my_data.center_error
checkpoint:
  monitor: val/center_error
callbacks:
  gradient_norm:
    _target_: my_data.GradientNorm
