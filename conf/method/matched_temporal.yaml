defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.matched.temporal
label: Matched filter (temporal)
takes: profiles
window: ${data.window}
tune:
  window: [11, 17, 33, 49, 81, 121, 171, 241]
