# A clip network on every pixel of every frame, with no proposals, fit or linking.
defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.detectors.whole_frames
label: clipnet
takes: sequence
model: clipnet  # or a model file, or runs:/ID
model_class: null  # MODULE.CLASS, if the network is your own
config: {}  # changes to dimtrack.config.Config, such as +method.config.still_map_lag=48
