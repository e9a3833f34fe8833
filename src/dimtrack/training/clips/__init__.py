"""The clip task: pieces of clips in, maps of point targets out."""
