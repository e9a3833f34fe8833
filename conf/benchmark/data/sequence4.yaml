defaults: [sequence1, _self_]

number: 4
window: 81
