# @package _global_
# A sweep that is over in a minute or two: two networks, two seeds, little data.
null_profiles: 10000
data:
  count: 16000
  test_count: 7000
  batch_size: 128
optim:
  lr: 3.0e-3
trainer:
  max_epochs: 5
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: resnet8,compact
      seed: 1,2
