defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: TLLCM
name: tllcm
grey_levels: true
scales: [3, 5]
tune:
  scales: [[3], [5], [5, 7, 9]]
