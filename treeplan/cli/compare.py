"""`treeplan compare`."""

import sys
from json import dumps


def compare(old: str, new: str, /, *, json: bool = False, report: str | None = None) -> None:
    """Show what changed between two outputs: rows, facts and wording.

    Args:
        old: An output folder of generate.
        new: A later one.
        json: Print one JSON object.
        report: Also write an HTML page to this path.
    """
    from treeplan import storage
    from treeplan.contracts.stored import StoredOutput
    from treeplan.editing.comparison import compare_outputs
    from treeplan.editing.rewording import marked
    from treeplan.reports.comparison import for_terminal, page
    from treeplan.reports.pages import page_url
    from treeplan.reports.terminal import show

    url = None if report is None else page_url(report)
    comparison = compare_outputs(StoredOutput.open(old), StoredOutput.open(new))
    if json:
        print(dumps(comparison))
    else:
        show(*for_terminal(comparison))
    if url:
        storage.write_bytes(url, page(comparison, marked).encode())
        print(f"Report: {url}", file=sys.stderr)
