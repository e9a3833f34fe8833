# How a segmentation network is called. It is stored in the model file, which then takes raw counts.
normalisation: dataset  # (counts - mean) / std; or window, by each input's own; or none
mean: null  # a number, or one for each channel; null measures the training crops
std: null
layout: NTHW  # the input's axes: N windows, T frames, C channels; or NCTHW, or NTCHW
channel_count: 1  # C; 3 repeats each grey frame for a colour network. NTHW then has T × C channels
size_multiple: null  # frames are padded to a multiple of this; null finds the lowest that works
tile_size: null  # predict larger frames in overlapping tiles of this size
arguments: []  # constants that follow the frames in the call of forward
outputs: null  # indices or keys of the maps, the main one first; null takes all that are maps
output_type: null  # logits or probabilities; null looks for a final sigmoid
auxiliary_weight: 1.0  # deep supervision: each further map's weight, against the main one's 1
loss_input: logits  # or probabilities, for a loss that applies no sigmoid
