defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: MPCM
name: mpcm
scales: [3, 5]
tune:
  scales: [[3], [5], [3, 5, 7, 9]]
