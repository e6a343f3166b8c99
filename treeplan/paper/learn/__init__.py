"""Learn the lexicon and the vocabulary from the pairs, with no labels."""
