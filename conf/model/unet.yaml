# A single-frame U-Net, for experiment=segmentation. A longer data.window enters as channels.
_target_: dimtrack.nets.segmentation.unet.UNet
channels: [16, 32, 48, 64]
window: ${oc.select:data.window,1}
target_frames: ${oc.select:data.target_frames,last}
deep_supervision: false
