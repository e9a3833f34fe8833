"""Plain torch networks, the model file and the shipped weights."""
