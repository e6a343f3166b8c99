"""Tokens, the vocabulary, banned words, and the spellings of a value."""
