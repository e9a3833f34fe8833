# Simulated faults of real cameras. SNR refers to each profile's own deviation.
defaults: [white, _self_]
_target_: dimtrack.training.real_noise.ClutteredProfiles
snrs_db: [-4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7]
