# One row of the scoreboard: a family of simulated scenes, or one of the real folders.
_target_: dimtrack.benchmark.clips.scoreboard
row: faint
clips: 20  # of a family
seed: 0
quick: false  # true: only the real clips listed under quick
path: null  # holds the real folders; a row whose folder is absent has no clips
real:  # empty: its recordings have no labels because they have no targets
  infrared:
    folder: infrared
    quick: [daub_09, daub_15, daub_22b, sky_3, sky_4]
  thermal_cc0:
    folder: thermal_cc0
    quick: [ir_airplane_002, ir_airplane_040, ir_drone_014, ir_drone_097, ir_helicopter_013]
  targets:
    folder: targets
    quick: [ir_bird_005, ir_clouds_30_frames, tess_s19_asteroids_tpf]
  more_targets:
    folder: more/targets
    quick: [beta_pictoris_cube, thermal_warm_spot]
  night:
    folder: night
    quick: [asteroid_2713, meteor_30_frames]
  scenes:
    folder: scenes
    quick: []
  backgrounds:
    folder: backgrounds
    empty: true
    without: {microscope_particles: it is full of unlabelled movers}
    quick: [cctv_building, lab_camera_poster, thermal_field_drift]
  more_backgrounds:
    folder: more/backgrounds
    empty: true
    quick: [desk_camera_gain_steps, thermal_garden_step]

moving: true
per_frame: true
may_refuse_all: true  # a row of input that the detector refuses is a result too
window: 17
false_alarms: []
