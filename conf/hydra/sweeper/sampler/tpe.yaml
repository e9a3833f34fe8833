_target_: optuna.samplers.TPESampler
seed: null
n_startup_trials: 10  # random trials before the first model is fitted
n_ei_candidates: 24
multivariate: null
