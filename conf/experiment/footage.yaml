# @package _global_
# dimtrack train experiment=footage 'data.paths=[night1.tif,night2.ser]'
defaults:
  - override /data: footage
  - override /model: compact_robust

data:
  count: 400000
  validation_share: 0.05
