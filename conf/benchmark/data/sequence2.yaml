defaults: [sequence1, _self_]

number: 2
window: 81
