"""A tiny model of the made-up restaurants with free wording, which the first release trained."""

from pathlib import Path

FREE_MODEL = str(Path(__file__).parent / "releases/06b97e3/model")
