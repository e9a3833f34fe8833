"""Networks that map a window of frames to a logit for each pixel, and how they are called."""
