# A hyperparameter search. It needs the optuna extra.
defaults:
  - sampler: tpe
  - _self_

_target_: hydra_plugins.dimtrack_sweeper.OptunaSweeper
_recursive_: false  # the search builds the sampler and the storage itself
direction: minimize
n_trials: 20  # in total, including those of earlier launches of the same study
n_jobs: 2  # trials proposed at once
max_failure_rate: 1.0  # stop when more than this fraction of n_trials has failed
storage: null  # a database URL, such as sqlite:///data/search.db; null keeps the study in memory
study_name: null  # null derives it from the config, so that the same command resumes the study
params: null  # maps config keys to choice(...), range(...) or interval(...)
custom_search_space: null  # MODULE.FUNCTION(config, trial), which suggests further parameters
