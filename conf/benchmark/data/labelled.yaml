# Labelled clips in any layout that dimtrack.open_labelled reads, scored frame by frame.
_target_: dimtrack.benchmark.clips.labelled
path: ???
split: null  # train, val, test or all; null is the official test split, else val, else all
label: null  # its name in tables
subsets: null  # {NAME: [clips, glob patterns or files that list them]}, each also scored alone

moving: true
per_frame: true
window: 17  # frames that a target stays on a pixel, for the temporal methods
false_alarms: []
