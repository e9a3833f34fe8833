"""Tables and figures of paper 2 (stacking and clustering)."""
