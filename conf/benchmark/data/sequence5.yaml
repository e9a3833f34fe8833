defaults: [sequence1, _self_]

number: 5
window: 41
