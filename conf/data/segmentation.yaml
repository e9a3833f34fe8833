# @package _global_
# Labelled sequences or single frames: random crops to train on, and whole frames to score.
task: segmentation
data:
  _target_: dimtrack.training.segmentation.data.SegmentationData
  path: null  # in any layout that dimtrack.open_labelled reads
  validation: []  # patterns of clips' names; by default the data set's own split, or the last 15%
  test: []
  subsets: {}  # names for lists of test clips, which are also scored apart
  window: 1  # frames in each input
  target_frames: last  # which of them are predicted: last, center or all
  crop_size: 64  # pixels; null trains on whole frames
  target_fraction: 0.5  # of the crops, placed on a target; the others lie anywhere
  reverse_fraction: 0.5  # of the windows, reversed in time
  augmentation:  # or any callable of (frames, masks), or null
    _target_: dimtrack.training.segmentation.augmentation.Augmentation
    flip: 0.5
    transpose: 0.5
    invert: 0.0
    contrast: 0.0
    brightness: 0.0
    noise: 0.0
  point_radius: 1.5  # pixels; a label that is only a point becomes a disc
  count: 2048  # crops in an epoch
  batch_size: 16
  validation_frames: 128  # evenly spaced; null scores all after each epoch
  cache_gigabytes: 16.0  # of temporary disk for decoded frames
  seed: ${seed}
