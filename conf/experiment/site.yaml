# @package _global_
# Adapts it to footage without labels: dimtrack train experiment=site data.path=FOLDER_OR_FILE
defaults: [labelled, _self_]

data:
  labelled: false
  injected: 140
