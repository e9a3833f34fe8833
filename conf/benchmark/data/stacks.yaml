# Paper 2's simulation: ten frames of a still, jittered target.
_target_: dimtrack.benchmark.simulated.Stacks
lsnr_db: 1.0
sets: 200  # with a target; as many again have none
size: 501
reading: stacked  # where LSNR is measured: stacked or frame
superposed: true  # methods get the mean image; false gives them the ten frames
seed: 0

moving: false
window: null
false_alarms: [0.01, 0.1]  # shares of the images that have a false detection
