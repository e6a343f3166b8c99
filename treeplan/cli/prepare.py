"""`treeplan prepare`."""

from collections.abc import Callable, Iterator

from cyclopts import App

prepare = App(name="prepare", help="Turn E2E, WikiBio or your own table into Parquet.")


@prepare.command
def e2e(source: str, dir: str, /) -> None:
    """Write the E2E restaurant set as train.parquet, valid.parquet and test.parquet.

    Args:
        source: The folder or URL that holds trainset.csv, devset.csv and testset_w_refs.csv.
        dir: The folder to write to.
    """
    from treeplan.records.e2e import open_split

    _write_splits(open_split, source, dir)


@prepare.command
def wikibio(source: str, dir: str, /) -> None:
    """Write the WikiBio set as train.parquet, valid.parquet and test.parquet.

    Args:
        source: The folder or URL that holds train.box, or train/train.box, and the other files.
        dir: The folder to write to.
    """
    from treeplan.records.wikibio import open_split

    _write_splits(open_split, source, dir)


def _write_splits(open_split: Callable[[str, str], Iterator[dict[str, object]]], source: str, folder: str) -> None:
    from treeplan import storage
    from treeplan.records.streams import EXAMPLE_SCHEMA, write_rows

    source, folder = storage.expand(source), storage.expand(folder)
    splits = {split: open_split(source, split) for split in ("train", "valid", "test")}
    for split, rows in splits.items():
        url = storage.join(folder, f"{split}.parquet")
        print(f"{url}: {write_rows(url, EXAMPLE_SCHEMA, rows):,} records")
