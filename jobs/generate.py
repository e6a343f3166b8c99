"""Describe a table. Takes the flags of `treeplan generate`, and with no --config reads generate.toml beside it."""

from treeplan.cli.app import run_job

if __name__ == "__main__":
    run_job(__file__)
