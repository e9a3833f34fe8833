# @package _global_
# Optuna looks for the compact network with the best validation AUC. It needs the optuna extra.
defaults:
  - override /model: compact
  - override /hydra/sweeper: optuna

objective: val/auc
null_profiles: 10000
data:
  count: 40000
hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1  # trials proposed at once; raise it with hydra/launcher=local
    storage: null  # such as sqlite:///data/search.db, so that the same command resumes the search
    sampler:
      seed: 0
    params:
      optim.lr: tag(log, interval(0.001, 0.05))
      model.channels: choice(8, 16, 24)
      model.stem_kernel: choice(9, 17, 33)
