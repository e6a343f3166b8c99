"""Readers of what earlier releases stored. Nothing that today's release writes passes through here."""
