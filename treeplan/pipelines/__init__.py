"""The jobs on Ray Train and Ray Data."""
