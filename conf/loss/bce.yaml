_target_: dimtrack.training.segmentation.losses.BCELoss
target_weight: 1.0
