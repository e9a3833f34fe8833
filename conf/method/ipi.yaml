defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: IPI
name: ipi
patch: 50
stride: 10
tune:
  patch: [20, 30, 50]
limit: {cases: 50, frames: 128}
