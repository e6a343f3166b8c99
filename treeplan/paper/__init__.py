"""Free wording: the paper's decoder, which may write any word, with its alignment, check, search and training."""
