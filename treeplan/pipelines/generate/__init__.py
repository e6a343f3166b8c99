"""The generation job: scan, diff, infer, commit. `job.py` reads as its steps, and only `cluster.py` runs Ray."""
