defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: ADMD
name: admd
scales: [3, 5]
tune:
  scales: [[3], [5], [3, 5, 7, 9]]
