"""The segmentation task: a window of frames in, a logit for every pixel out."""
