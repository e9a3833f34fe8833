# @package _global_
# What `detect` would show a network of simulated scenes and of your recordings.
task: clips
data:
  _target_: dimtrack.training.clips.data.ClipData
  path: null  # labelled clips, in any layout that dimtrack.open_labelled reads
  paths: []  # recordings without labels
  needs_recordings: false  # true: refuse to train on simulation alone
  labelled: true  # false: labelled clips serve only as backgrounds
  trust_labels: false  # true: an unlabelled track is clutter, however far it goes
  simulated: 960  # clips
  injected: 240  # parts of the recordings that get targets added
  validation: []  # patterns of recordings' names; by default the data set's own split, or the last
  test: []
  window: null  # a number of plain frames, in place of the scene model's views
  count: 100000  # examples in an epoch
  batch_size: 64
  seed: ${seed}
  clip_seed: 0  # the simulated and injected clips
