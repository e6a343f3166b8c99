"""Scores of descriptions against references."""
