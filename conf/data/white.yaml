# Paper 1's profiles: a constant, white noise and, in half of them, a bell.
_target_: dimtrack.training.data.WhiteProfiles
seed: ${seed}
count: 160000
validation_share: 0.2
batch_size: 2000
snrs_db: [-4, -3, -2, -1, 0, 1, 2, 3, 4]
size_edges: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110]
test_count: 70000
test_snrs_db: [-3, -2, -1, 0, 1, 2, 3]
test_seed: 0
