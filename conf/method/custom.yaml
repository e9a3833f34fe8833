# Your own function, called as function(array, **parameters). Every key that is not listed here is
# one of its parameters. The other method configs build on this one.
_target_: ???  # module.function; the working directory is searched too
label: null  # its name in tables
takes: image  # image, frames or profiles (floats), recording (as stored), [indexed_]sequence (lazy)
grey_levels: false  # true: map each recording or image onto 0–255 first
detect_above: null  # per frame, the score that a detection must pass; null: see threshold
tune: null  # {parameter: [candidates]} for the fair setting
limit:  # for slow methods; null is everything
  cases: null  # stacks, images or recordings
  frames: null  # evenly spaced, of a moving target's recording
  pixels: null  # on and near the path, for a method that takes profiles
