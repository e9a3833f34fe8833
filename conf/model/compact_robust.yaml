# @package _global_
# A wider compact network whose first layer copes with real noise; for data=clutter or footage.
defaults: [compact, _self_]

model:
  channels: 24
  dilations: [1, 2, 4, 8, 12]
  normalise: robust
