"""From a MediaWiki export to rows: `export.py` reads pages, `boxes.py` their infoboxes and `lead.py` their texts."""
