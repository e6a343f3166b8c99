"""`treeplan demo`."""

from treeplan import storage
from treeplan.errors import UsageError

_MODEL = "restaurants"
_RECORDS = 10_000
_SHOWN = 5


def demo(*, output: str | None = None) -> None:
    """Make up 10,000 restaurants, and describe them in the real Ray Data job. Then write leads for a few infoboxes.

    Parameters
    ----------
    output
        The folder for the descriptions. By default, one under {storage}/demo.
    """
    from treeplan.cli.generate import run
    from treeplan.contracts.generate import GenerateJob
    from treeplan.contracts.stored import is_committed
    from treeplan.demo.catalogue import write_catalogue
    from treeplan.inference.card import read_card
    from treeplan.inference.rows import BEHAVIOUR_VERSION
    from treeplan.pipelines.generate.commit import find_parts, refuse_other_data

    # A committed folder never changes, so a release that writes other texts gets another.
    default = f"{{storage}}/demo/{read_card(_MODEL).model_id}-{BEHAVIOUR_VERSION}"
    folder = storage.absolute(storage.expand(default if output is None else output))
    records = storage.join(folder, "_input", "records.parquet")
    if not storage.exists(records):
        if is_committed(folder) or find_parts(folder):
            raise UsageError(f"{folder} holds another job's output.", "Give --output a new folder.")
        refuse_other_data(folder)
        write_catalogue(records, _RECORDS)
    summary = run(GenerateJob(model=_MODEL, input=records, output=folder))
    print(*_samples(folder), summary, *_leads(), sep="\n\n")


def _leads() -> list[str]:
    """Each made-up infobox, with its lead or the reason that it has none."""
    import treeplan
    from treeplan.demo.infoboxes import INFOBOXES

    return [
        "\n".join(f"{key} = {' '.join(value.split())}" for key, value in box.items())
        + f"\n  -> {row.description or f'{row.status}: {row.issues[0]}'}"
        for box, row in zip(INFOBOXES, treeplan.load("wikipedia").describe(INFOBOXES), strict=True)
    ]


def _samples(folder: str) -> list[str]:
    """The first few records, each with its text."""
    import pyarrow.compute as pc

    from treeplan.demo.catalogue import make_restaurants
    from treeplan.pipelines.generate.commit import read_output

    records = {record.pop("id"): record for record in make_restaurants(_SHOWN)}
    rows = read_output(folder).filter(pc.field("id").isin(list(records))).sort_by("id").to_pylist()
    return [
        "; ".join(f"{key}: {value}" for key, value in records[row["id"]].items() if value)
        + f"\n  -> {row['description'] or row['status']}"
        for row in rows
    ]
