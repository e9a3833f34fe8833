csv:
  _target_: pytorch_lightning.loggers.CSVLogger
  save_dir: ${hydra:runtime.output_dir}  # under data/launches/
  name: csv
