_target_: dimtrack.training.clips.losses.VerdictLoss
target_weight: 0.3
empty_weight: 0.02
