_target_: optuna.samplers.CmaEsSampler
seed: null
warn_independent_sampling: true  # it samples choices at random
use_separable_cma: false
