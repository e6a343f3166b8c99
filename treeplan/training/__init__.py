"""Training, in a plain loop that knows nothing of Ray."""
