# @package _global_
# The paper's networks, stopped at 20 epochs: about half an hour on two cores.
defaults: [paper, _self_]

budget: cpu
trainer:
  max_epochs: 20
