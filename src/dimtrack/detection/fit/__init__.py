"""The fit that measures each proposal on the frames, and decides which are tracks."""
