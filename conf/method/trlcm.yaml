defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.baselines.baseline
label: TRLCM (reconstruction)
name: trlcm
takes: profiles
grey_levels: true
window: ${data.window}
tune:
  window: [9, 17, 41, 81, 161, 321]
