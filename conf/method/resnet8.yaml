# Paper 1's procedure.
defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.detectors.network
label: ResNet-8
takes: profiles
model: resnet8
model_class: null  # MODULE.CLASS, if the network is your own
