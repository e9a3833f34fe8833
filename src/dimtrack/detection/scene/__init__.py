"""The scene model: what the frames would show without targets, and how sure that is."""
