defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.ntla
label: NTLA
name: ntla
takes: frames
grey_levels: true
group: 3
eta: 10
tune:
  eta: [0.2, 0.5, 1, 2, 10]
limit: {cases: 50, frames: 128}
