# Targets injected into your own recordings: data.paths=[night1.tif,night2.ser]
defaults: [clutter, _self_]
_target_: dimtrack.training.real_noise.FootageProfiles
paths: ???
clutter_share: 0.25
split_time: true
