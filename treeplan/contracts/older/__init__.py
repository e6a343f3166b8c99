"""Reads the outputs and sheets that earlier releases stored. Nothing that is written today passes through here."""
