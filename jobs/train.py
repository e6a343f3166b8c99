"""Train a model. Takes the flags of `treeplan train`, and with no --config reads train.toml beside this file."""

from treeplan.cli.app import run_job

if __name__ == "__main__":
    run_job(__file__)
