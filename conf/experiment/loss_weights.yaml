# @package _global_
# The paper weighs its three losses but does not say by how much; this is the grid around our choice.
trainer:
  max_epochs: 14
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      loss.center_weight: 1,10,50
      loss.size_weight: 1,5
