# @package _global_
# A network on every pixel's temporal profile, for experiment=segmentation.
model:
  _target_: dimtrack.nets.segmentation.profile_net.ProfileNet
  window: ${data.window}
  channels: 16
  head_count: 4
  spatial_kernel: 5
  dilations: [1, 2]
data:
  window: 16
  target_frames: all
  crop_size: 32
