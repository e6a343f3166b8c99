"""From reference texts to what a network learns from: each text, said again in the steps of a phrasebook."""
