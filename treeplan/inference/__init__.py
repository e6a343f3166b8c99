"""From records to rows: the protocol of an engine, and the engine of a phrasebook."""
