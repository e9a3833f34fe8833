# Any of torch's optimisers and schedulers, as a published recipe names them.
_target_: dimtrack.training.recipes.TorchRecipe
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  lr: 1.0e-3
scheduler: null  # such as {_target_: torch.optim.lr_scheduler.StepLR, _partial_: true, step_size: 10}
interval: epoch  # or step
patience: null
