_target_: dimtrack.training.segmentation.losses.LossSum
terms:
  bce: {_target_: dimtrack.training.segmentation.losses.BCELoss}
  soft_iou: {_target_: dimtrack.training.segmentation.losses.SoftIoULoss}
weights: {bce: 1.0, soft_iou: 1.0}
