# @package _global_
# No real targets.
data:
  labelled: false
