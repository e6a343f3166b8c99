"""The made-up data that the files in `jobs/` name, so that both jobs run before anyone has edited them."""

from treeplan import storage

_FILES = {
    "{storage}/made-up/pairs.parquet": {"count": 600, "seed": 1, "references": 2},
    "{storage}/made-up/records.parquet": {"count": 10_000, "seed": 0, "references": 0},
}


def supply(url: str) -> None:
    """If `url` is one of those files, say so, and write it unless it is there. Any other URL is left alone."""
    from treeplan.demo.catalogue import write_catalogue
    from treeplan.pipelines.progress import say

    for place, options in _FILES.items():
        if url == storage.expand(place):
            say(f"{url} holds made-up restaurants. To use your own data, edit the job's TOML file or give flags.")
            if not storage.exists(url):
                write_catalogue(url, **options)
