# @package _global_
# No simulated scenes.
data:
  simulated: 0
