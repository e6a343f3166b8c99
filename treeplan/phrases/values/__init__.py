"""Typed values: what a cell holds, and how it is written."""
