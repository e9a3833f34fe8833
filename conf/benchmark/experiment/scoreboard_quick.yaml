# @package _global_
# The same rows on a few clips each: a check between steps, too small to settle anything.
defaults: [scoreboard, _self_]

data:
  quick: true
  clips: 5
