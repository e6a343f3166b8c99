"""A language model writes a phrasebook once, and is not trusted. Start at conversation.py."""
