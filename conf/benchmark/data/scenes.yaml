# Seeded clips of one of dimtrack.simulate.FAMILIES, scored frame by frame.
_target_: dimtrack.benchmark.clips.scenes
family: faint
clips: 20
seed: 0  # of the first clip

moving: true
per_frame: true
window: 17  # frames that a target stays on a pixel, for the temporal methods
false_alarms: []
