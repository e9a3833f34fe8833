"""Still targets in a stack of frames: paper 2's procedure, and an adaptive matched filter."""
