defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: SRWS
name: srws
grey_levels: true
stride: 10
alpha: 2
patch: 50
tune:
  patch: [15, 30, 50]
limit: {cases: 50, frames: 128}
