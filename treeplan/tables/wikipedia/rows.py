"""The row that a page gives."""

from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa

from treeplan.records.infobox import canonical_key
from treeplan.tables.streams import EXAMPLE_SCHEMA
from treeplan.tables.wikipedia.boxes import find_infobox
from treeplan.tables.wikipedia.export import Page
from treeplan.tables.wikipedia.lead import first_paragraph
from treeplan.tables.wikipedia.wikitext import lead_section, split

SCHEMA = pa.schema({"id": pa.int64(), "attributes": EXAMPLE_SCHEMA.field("attributes").type, "text": pa.string()})
_PAGE_KEYS = {canonical_key("page_title"), canonical_key("page_template")}


def page_rows(pages: Iterable[Page], counts: Counter[str]) -> Iterator[dict[str, object]]:
    """A row for each article with an infobox, with its title and revision beside the columns. Counts every page."""
    for page in pages:
        counts["pages"] += 1
        if not page.in_main_namespace:
            counts["other_namespaces"] += 1
        elif page.is_redirect:
            counts["redirects"] += 1
        elif row := _article_row(page):
            counts["rows"] += 1
            counts["rows_without_text"] += row["text"] is None
            yield row
        else:
            counts["without_infobox"] += 1


def _article_row(page: Page) -> dict[str, object] | None:
    lead = list(split(lead_section(page.wikitext)))
    box = find_infobox(lead)
    if box is None:
        return None
    attributes = {"page_title": page.title, "page_template": box.template}
    attributes |= {key: value for key, value in box.values.items() if canonical_key(key) not in _PAGE_KEYS}
    return {
        "id": page.id,
        "title": page.title,
        "revised": page.revised,
        "attributes": [{"key": key, "value": value} for key, value in attributes.items()],
        "text": first_paragraph(lead),
    }
