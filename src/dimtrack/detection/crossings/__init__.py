"""Paper 1's outputs: transients in single pixels' profiles, and the mask that they make."""
