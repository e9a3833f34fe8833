# @package _global_
# It isn't told how far the surroundings exceed the noise.
model:
  inputs: [residual, sides, scene]
