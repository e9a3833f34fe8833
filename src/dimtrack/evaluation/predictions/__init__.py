"""Saved predictions of any method: reading them, matching them to labels, and scoring them."""
