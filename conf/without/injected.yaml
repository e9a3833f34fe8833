# @package _global_
# No real backgrounds with injected targets.
data:
  injected: 0
