_target_: dimtrack.training.recipes.OneCycle
lr: 1.0e-2
weight_decay: 1.0e-2
patience: null
