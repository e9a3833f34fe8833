_target_: dimtrack.training.losses.MultitaskLoss
class_weight: 1.0
center_weight: 50.0
size_weight: 5.0
