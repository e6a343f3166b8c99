"""The `treeplan` command."""
