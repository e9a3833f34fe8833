defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: WSLCM
name: wslcm
grey_levels: true
scales: [3, 5]
tune:
  scales: [[7], [9]]
