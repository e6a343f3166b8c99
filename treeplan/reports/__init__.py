"""Evaluation and explanation, for the terminal and as HTML."""
