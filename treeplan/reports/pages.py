"""Self-contained HTML pages: no script, nothing fetched, and every value escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from treeplan import storage
from treeplan.errors import UsageError
from treeplan.reports.terminal import printable_lines, shorten


def page_url(report: str) -> str:
    """Where `--report` goes. Only a page's name is taken, so a slip cannot overwrite data."""
    if not report.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report cannot be {report!r}.", "Name a file that ends in .html.")
    return storage.expand(report)


def render(template: str, **context: object) -> str:
    environment = Environment(
        loader=PackageLoader("treeplan.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable_lines(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": lambda share: f"{share:.1%}",
        "number": lambda count: f"{count:,}",
        "score": lambda score: f"{score:.2f}",
        "shorten": shorten,
    }
    return environment.get_template(template).render(context)
