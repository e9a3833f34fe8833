# @package _global_
# It sees what changed, and not what lies behind that.
model:
  inputs: [residual, sides, clutter]
