"""Which words of a text state which facts of its record, and the check that follows from it."""
