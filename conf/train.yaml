defaults:
  - launch
  - _self_
  - data: white
  - loss: multitask
  - optim: paper
  - trainer: default
  - adapter: null
  - model: resnet8  # after the others, because a model may bring its own recipe
  - callbacks: null
  - logger: null
  - experiment: null

task: profiles  # or segmentation, or clips; the data config sets it
init: null  # start from these weights: a shipped name, a model file, runs:/ID or any state dict
import_paths: []  # directories that hold the modules which _target_ keys name
credit: null  # whose data it is trained on, for the model's card
seed: 3407  # weights, training data and batch order; never the test set
reuse: false  # true: skip the job if a finished run has the same config and source
null_profiles: 100000  # empty profiles scored for the model file's thresholds
checkpoint:
  monitor: val/loss  # picks the best epoch, and optim.patience waits on it; null keeps the last
  mode: null  # min or max, for a metric that doesn't say which is better
objective: null  # what a job returns to a search, at the best epoch; null is the monitor
compile: false  # true: torch.compile the training step, as a CUDA graph on a GPU
budget: null  # labels runs that are trained for less than their recipe asks
# Each of these maps names of your choice to {_target_: ...}.
callbacks: {}
logger: {}  # beside MLflow
metrics: {}
tracking:
  experiment: training  # the MLflow experiment

hydra:
  job:
    name: train
  help:
    app_name: dimtrack train
