# @package _global_
# Adapts the shipped clipnet to your labelled clips: dimtrack train experiment=labelled data.path=FOLDER
defaults:
  - override /model: clipnet

init: clipnet
data:
  needs_recordings: true
  trust_labels: true
  simulated: 150  # so that it forgets nothing
  injected: 60
  count: 25000
optim:
  lr: 2.0e-3
checkpoint:
  monitor: null  # the last epoch; simulated clips would choose the one that has learnt least
trainer:
  max_epochs: 4
