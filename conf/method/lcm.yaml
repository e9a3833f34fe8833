defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: LCM
name: lcm
grey_levels: true
scales: [3, 5, 7, 9]
tune:
  scales: [[1], [3], [5]]
