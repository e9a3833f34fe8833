defaults: [multitask, _self_]
center_weight: 1.0
size_weight: 1.0
