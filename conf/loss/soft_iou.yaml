_target_: dimtrack.training.${task}.losses.SoftIoULoss
smoothing: 1.0
per_sample: false
