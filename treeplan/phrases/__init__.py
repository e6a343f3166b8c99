"""The phrasebook: the only words, besides its own values, that a record's text may hold."""
