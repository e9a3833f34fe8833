# @package _global_
# A paper's table, curves and panel of maps. Give data.path=A,B and networks=runs:/SWEEP.
defaults:
  - override /data: labelled

rule: centroid
threshold: normalised
fair: false
panel: 4
out: paper_results
method:
  limit: {cases: null, frames: null}  # every row is scored on the same frames
tracking:
  experiment: paper_results
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: admd, aagd, tllcm, network  # whose maps are never negative, as normalising assumes
