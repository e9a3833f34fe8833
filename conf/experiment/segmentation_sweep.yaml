# @package _global_
# The built-in networks and losses, with three seeds: set data.path.
defaults: [segmentation, _self_]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: unet, temporal_unet, profile_net
      loss: soft_iou, bce, focal
      seed: 1, 2, 3
