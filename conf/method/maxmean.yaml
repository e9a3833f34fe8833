defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: MaxMean
name: maxmean
size: 5
tune:
  size: [3, 5, 9, 15]
