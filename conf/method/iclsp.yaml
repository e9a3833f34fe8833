defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: ICLSP (reconstruction)
name: iclsp
takes: profiles
window: ${data.window}
tune:
  window: [9, 17, 41, 81, 161, 321]
