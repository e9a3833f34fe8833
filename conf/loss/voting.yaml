_target_: dimtrack.training.losses.VotingLoss
spread: 0.06
box_weight: 1.0
