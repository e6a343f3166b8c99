"""A page as a browser would parse it."""

from html.parser import HTMLParser

HOSTILE = '<script>alert(1)</script>"><img src=x>[bold]'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data

    def assert_inert(self):
        assert not {"script", "img", "link", "iframe"} & set(self.tags)
        assert not {"src", "href"} & self.attributes
        assert "url(" not in self.text and "@import" not in self.text
