"""Scores for profiles, masks and tracks."""
