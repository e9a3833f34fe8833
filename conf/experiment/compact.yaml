# @package _global_
# The shipped compact weights are this run's model file.
defaults:
  - override /model: compact
null_profiles: 500000
