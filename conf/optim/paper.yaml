_target_: dimtrack.training.recipes.RoughThenFine
lr: 1.0e-4
weight_decay: 1.0e-5
rough_epochs: 10
fine_factor: 0.1
patience: 10
