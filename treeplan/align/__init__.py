"""What a reference text states of its record, learnt from the pairs, and the check of free wording."""
