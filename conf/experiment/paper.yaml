# @package _global_
# Paper 1's two networks with its whole recipe. The shipped weights are these runs' model files.
# It takes minutes on a GPU and hours on a CPU; see paper_cpu.
null_profiles: 200000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: resnet8,resnet16
