# NUDT-MIRSDT's test split, also scored on the sequences that its authors list with an SNR up to 3.
defaults: [labelled, _self_]

label: NUDT-MIRSDT
subsets:
  low SNR: [Sequence47, Sequence56, Sequence59, Sequence76, Sequence92, Sequence101, Sequence105,
            Sequence119]
