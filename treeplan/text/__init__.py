"""Text: tokens, the vocabulary, aligning a text to its record, and checking it."""
