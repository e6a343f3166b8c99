"""Made-up MediaWiki exports."""

from xml.sax.saxutils import escape

HEAD = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">'


def revision(text, id=1, time="2020-01-01T00:00:00Z"):
    return (
        f"<revision><id>{id}</id><timestamp>{time}</timestamp><contributor><id>77</id></contributor>"
        f'<text xml:space="preserve">{escape(text)}</text></revision>'
    )


def page(id, title, *revisions, ns=0, more=""):
    return f"<page><title>{escape(title)}</title><ns>{ns}</ns><id>{id}</id>{more}{''.join(revisions)}</page>\n"


def village(id, people=100, time="2020-01-01T00:00:00Z"):
    text = f"{{{{Infobox settlement|population={people}}}}}\n'''Village {id}''' is a [[village]]."
    return page(id, f"Village {id}", revision(text, time=time))


def export(*pages):
    return f"{HEAD}\n{''.join(pages)}</mediawiki>\n".encode()
