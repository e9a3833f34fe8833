# @package _global_
# Your own network: model._target_=MODULE.CLASS, and +model.NAME=VALUE for its arguments.
model:
  _target_: null
trainer:
  precision: 32-true  # bfloat16 would round a faint target out of the input
