# A folder with images/ and masks/, as SIRST has.
_target_: dimtrack.benchmark.folders.images
path: ???

moving: false
window: null
false_alarms: [0.1, 0.5]  # shares of the images that have a false detection
