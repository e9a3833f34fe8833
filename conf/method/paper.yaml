defaults: [auto, _self_]

label: paper
method: paper
