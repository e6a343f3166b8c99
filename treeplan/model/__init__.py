"""The Tree-PLAN network, one file for each part of the method."""
