# Needs the tensorboard package; then `tensorboard --logdir data/launches`.
tensorboard:
  _target_: pytorch_lightning.loggers.TensorBoardLogger
  save_dir: ${hydra:runtime.output_dir}
  name: tensorboard
