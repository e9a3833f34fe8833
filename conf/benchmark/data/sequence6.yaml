defaults: [sequence1, _self_]

number: 6
window: 21
