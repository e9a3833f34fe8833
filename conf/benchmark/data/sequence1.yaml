# The stand-in for paper 1's sequence 1.
_target_: dimtrack.benchmark.simulated.Standin
number: 1
reading: spot  # spot: a deviation of 0.5 pixels; dwell: as narrow as stays 1 / speed frames
snr_db: null  # the paper's
seed: 0
shrink: 1  # divides the frames, rows and columns

moving: true
per_frame: true  # beside the rates of paper 1, which ignore time
window: 81  # frames that the target stays on a pixel, for the temporal methods
false_alarms: [0.0015, 0.01]  # shares of the background's pixels
