"""Scores any detection method on simulated sequences, stacks or labelled files."""
