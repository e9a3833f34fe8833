# A second stopping rule, beside optim.patience.
early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: val/auc
  mode: max
  patience: 5
  min_delta: 0.0
