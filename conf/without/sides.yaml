# @package _global_
# It sees only the mean of the differences from earlier and from later.
model:
  inputs: [residual, scene, clutter]
