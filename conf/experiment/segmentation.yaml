# @package _global_
# Any network on a labelled data set: dimtrack train experiment=segmentation data.path=DIR model=unet
defaults:
  - override /data: segmentation
  - override /loss: soft_iou
  - override /optim: one_cycle
  - override /adapter: default
  - override /model: unet

task: segmentation
rule: centroid  # or deeppro, or coco
checkpoint:
  monitor: val/iou
trainer:
  max_epochs: 20
