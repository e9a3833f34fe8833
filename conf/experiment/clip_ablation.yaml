# @package _global_
# What each input and each kind of training data buys, on the shipped network's test clips.
defaults: [clipnet, /without: nothing, _self_]

data:
  needs_recordings: true
trainer:
  max_epochs: 2
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      without: nothing, sides, scene, clutter, simulated, injected, labelled
