defaults:
  - launch
  - _self_
  - data: stacks  # from benchmark/data
  - method: matched
  - experiment: null  # from benchmark/experiment

fair: true  # also run at the value from method.tune that does best on separate data
rule: label  # how maps are scored per frame: label, centroid, deeppro or coco
threshold: best_f1  # where method.detect_above is null; normalised: each map to 0–1, cut at 0.5
networks: null  # the default of method=network's model, for sweeps that have other methods too
network_class: null  # the same for its model_class
panel: 0  # the frames whose maps are drawn: so many, or a list of CLIP:FRAME
predictions: null  # a directory to save each map in, as CLIP/FRAME.png
prediction_format: png  # 16-bit probabilities; tif: 32-bit floats, which keep the tails for an AUC
out: null  # a directory that gets a copy of the tables and figures
overwrite: false  # true: also replace files there that are yours or were edited
baseline: null  # the id of an earlier run or sweep, to show the change from
reuse: false  # true: skip the job if a finished run has the same config and source
tracking:
  experiment: benchmark  # the MLflow experiment

hydra:
  searchpath:
    - file://${dimtrack_conf:}/benchmark
  job:
    name: benchmark
  help:
    app_name: dimtrack benchmark
