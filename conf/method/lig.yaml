defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: LIG
name: lig
k: 0.2
intensity: demo
size: 11
tune:
  size: [5, 7, 11, 19]
