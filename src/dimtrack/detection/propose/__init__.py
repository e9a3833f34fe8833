"""Proposals: paths that may hold a target, for the fit to decide on."""
