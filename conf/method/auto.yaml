# dimtrack.detect, or dimtrack.detect_stack if the targets are still.
defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.detectors.detector
label: auto
takes: sequence
moving: ${data.moving}
method: auto
model: null  # the default
model_class: null  # MODULE.CLASS, if the network is your own
false_alarms: 0.05
search: default
config: {}  # changes to dimtrack.config.Config, such as +method.config.spot_z=3.4
verifier: null  # the default; or a model file, runs:/ID or none
verifier_class: null  # MODULE.CLASS, if that network is your own
