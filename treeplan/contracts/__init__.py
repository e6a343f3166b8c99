"""The published contracts: job configs, input records, output rows and the manifest."""
