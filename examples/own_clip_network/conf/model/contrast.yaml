_target_: my_clip_network.TemporalContrast
channels: 8
