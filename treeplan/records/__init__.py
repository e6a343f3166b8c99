"""Records: what an infobox is, and how files and Python values become one."""
