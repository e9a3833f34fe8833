# @package _global_
# A U-Net with a temporal module, for experiment=segmentation.
model:
  _target_: dimtrack.nets.segmentation.temporal_unet.TemporalUNet
  channels: [8, 16, 32]
  temporal_channels: [16, 32, 48]
  window: ${data.window}
  target_frames: ${data.target_frames}
data:
  window: 5
  target_frames: last
