# Segmentation networks from `dimtrack train experiment=segmentation`. Each model gets its own run.
defaults: [custom, _self_]

_target_: dimtrack.benchmark.adapters.detectors.segment
takes: indexed_sequence
detect_above: 0  # a logit, which is a probability of 0.5
model: ${networks}  # a model file, runs:/ID of a run or a sweep, a list of those, or {LABEL: any}
model_class: ${network_class}  # MODULE.CLASS, or a list of them, for networks of your own
