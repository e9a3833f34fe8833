defaults: [sequence1, _self_]

number: 7
window: 11
