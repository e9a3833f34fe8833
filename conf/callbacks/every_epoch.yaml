# Keeps each epoch's weights among the run's artifacts.
every_epoch:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  save_top_k: -1
  save_weights_only: true
