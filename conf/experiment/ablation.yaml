# @package _global_
# Paper 1's Table 10: five variants of ResNet-8 with an unweighted loss, three seeds each.
# It takes minutes on a GPU and about half a day on a CPU; see ablation_cpu.
defaults:
  - override /loss: unweighted

null_profiles: 5000
data:
  test_count: 14000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 1,2,3
      model: cnn,resnet_plain,resnet_lbr,resnet_cbl_lbr,resnet8
