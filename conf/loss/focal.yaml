_target_: dimtrack.training.segmentation.losses.FocalLoss
alpha: 0.75
gamma: 2.0
