defaults: [sequence1, _self_]

number: 3
window: 17
