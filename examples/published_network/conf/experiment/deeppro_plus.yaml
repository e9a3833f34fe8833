# @package _global_
# DeepPro-Plus (github.com/TinaLRJ/DeepPro), from its authors' checkout and with their recipe:
#   DEEPPRO=path/to/DeepPro dimtrack train --config-dir conf experiment=deeppro_plus data.path=NUDT-MIRSDT
# It starts from their weights. Add trainer.max_epochs=0 to only score those, or init=null to train anew.
defaults:
  - segmentation
  - override /model: custom
  - override /optim: torch
  - _self_

import_paths:
  - ${oc.env:DEEPPRO}
  - ${oc.env:DEEPPRO}/log/sem_seg/NUDT-MIRSDT__2024-12-28_16-21__SoftLoUloss_DeepPro-Plus_DataL40
init: ${import_paths[1]}/checkpoints/best_model.pth
model:
  _target_: DeepPro-Plus.detector
  num_classes: 1
  seqlen: ${data.window}
  out_len: ${data.window}
adapter:
  layout: NCTHW
  mean: 105.4025  # of NUDT-MIRSDT's training set
  std: 26.6452
  outputs: [1]  # forward returns features, then logits
data:
  window: 40
  target_frames: all
  crop_size: 128
  count: 768
  batch_size: 4
  subsets:
    low_snr: [Sequence47, Sequence56, Sequence59, Sequence76, Sequence92, Sequence101, Sequence105, Sequence119]
loss:
  smoothing: 0.0
  per_sample: true
optim:
  optimizer: {lr: 1.0e-3, weight_decay: 1.0e-4}
  scheduler: {_target_: torch.optim.lr_scheduler.StepLR, _partial_: true, step_size: 10, gamma: 0.7}
trainer:
  max_epochs: 32
rule: deeppro
