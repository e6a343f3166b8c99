"""The generation job. `night.py` reads as its steps, and only `cluster.py` and `pool.py` run anything on Ray."""
