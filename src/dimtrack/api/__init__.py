"""The public calls: they resolve model names and paths, and save results."""
