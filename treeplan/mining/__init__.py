"""Mine a phrasebook from records and their texts. Nothing here knows a language or a table."""
