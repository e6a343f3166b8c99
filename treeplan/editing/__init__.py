"""The editors' tools: overrides, review sheets and the comparison of two outputs."""
