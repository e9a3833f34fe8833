# @package _global_
# The ablation in about 30 CPU-minutes: three epochs at a small batch, with as many steps as 24 of
# the paper's. It ranks the variants in another order than the whole recipe does.
defaults: [ablation, _self_]

budget: cpu
data:
  batch_size: 250
trainer:
  max_epochs: 3
