"""Studies that neither paper has."""
