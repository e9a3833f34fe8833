defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.matched.spatial
label: Matched filter
sigma: 1.1
tune:
  sigma: [0.5, 0.8, 1.1, 1.6]
