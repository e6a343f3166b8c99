"""Tree-PLAN: short, checked descriptions from infobox records."""
