defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.anlpt
label: ANLPT
name: anlpt
grey_levels: true
patch: 50
radius: 10
stride: 50
stretch: false
tune:
  stretch: [false, true]  # it sets its own weight, from the grey levels
limit: {cases: 50, frames: 128}
