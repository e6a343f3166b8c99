"""Every threshold of the miner. Counts are of records, however many texts each has."""

LEAST = 3
"""Fewer uses make no phrase."""
ENOUGH = 8
"""From this many uses on, a condition that a phrase had would show."""
PLENTY = 64
"""From this many uses on, a wording is worth a line though others have far more."""

NOISE = 0.15
"""A share below this is put down to loose writing."""
RARE = 0.05
"""A wording with a smaller share of its fact is not worth a line."""
MOST = 0.6
"""From this share on, a thing is what texts usually do."""
FAITHFUL = 0.8
"""Of the texts that state a value of some shape, this share must copy it for a slot to take that shape."""
ALWAYS = 0.9
"""From this share on, it is their rule."""
RIVALS = 0.07
"""Of words that exclude each other, such as two units, a rival must be unseen, or its share surely below this."""

SUSPECT = 4.0
"""The log odds against luck at which a test is put on a phrase, to be safe."""
SURE = 9.0
"""The log odds against luck at which a test proves a claim."""

WORDINGS = 6
"""Of one fact, beyond those that it takes to cover its records."""
STEM = 4
"""Words that share this many first letters are taken for forms of one word."""

MOST_LISTED_OFF = 40

# Limits that keep mining to seconds.
MOST_PAIRS = 12_000
MOST_CELLS = 120_000
MOST_KEYS = 200
MOST_WORDS = 400
"""Of one text."""
