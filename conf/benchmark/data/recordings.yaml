# Paper 1's rates on recordings that each have NAME.truth.csv; see also labelled.
_target_: dimtrack.benchmark.folders.recordings
path: ???

moving: true
per_frame: true
window: 17  # frames that a target stays on a pixel, for the temporal methods
false_alarms: [0.0015, 0.01]  # shares of the background's pixels
