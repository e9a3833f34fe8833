defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.cluster.cluster
label: Clustering (paper 2)
neighbours: 4
threshold: 3.5
tune:
  threshold: [3.25, 3.5, 3.75, 4, 5, 7]
