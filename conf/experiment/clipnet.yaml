# @package _global_
# The shipped clipnet is this run's model file, with data.path set to the thermal clips that
# docs/verifier.md names. Without data.path it trains on simulated scenes alone.
defaults:
  - override /model: clipnet

credit: >-
  Simulated scenes, and the recordings named here, which are from the Drone-detection-dataset
  (CC0-1.0) of F. Svanström, F. Alonso-Fernandez and C. Englund, "A Dataset for Multi-Sensor Drone
  Detection", 2021.
data:  # clips with neighbouring numbers are cuts of one recording
  validation: ["ir_airplane_00[23]", ir_airplane_017, "ir_drone_09[78]", ir_drone_142, ir_helicopter_049]
  test: ["ir_airplane_0[456]?", "ir_drone_06?", "ir_drone_15?", "ir_helicopter_01?"]
