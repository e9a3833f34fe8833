# Hydra's own settings, shared by `dimtrack train` and `dimtrack benchmark`.
hydra:
  run:
    dir: ${oc.env:DIMTRACK_LAUNCH_DIR}
  sweep:
    dir: ${oc.env:DIMTRACK_LAUNCH_DIR}
  callbacks:
    sweep_start:
      _target_: dimtrack.tracking.launch.SweepStart
