# @package _global_
# `dimtrack.detect` with its defaults on every family of scenes, and on the real folders.
defaults:
  - override /method: auto
  - override /data: scoreboard

fair: false
tracking:
  experiment: scoreboard
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.row: >-
        infrared, thermal_cc0, targets, more_targets, night, scenes, backgrounds, more_backgrounds,
        empty, faint, slow_among_stars, followed, zoom, parallax, cloud, trailed, diffusing,
        weaving, short_series, changing_gain, lossy_video
