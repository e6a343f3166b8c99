"""From pairs to a phrasebook that says only what they prove."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from treeplan.collector import collector_paused
from treeplan.errors import UsageError
from treeplan.mining.align import align
from treeplan.mining.file import FileWriter
from treeplan.mining.propose import propose
from treeplan.mining.select import select
from treeplan.mining.select.lines import can_start
from treeplan.mining.verify import verify
from treeplan.mining.verify.evidence import Evidence
from treeplan.mining.verify.kinds import find_kind
from treeplan.phrases.writing import to_toml
from treeplan.records.infobox import Record, canonical_key, without_items


class Mined(NamedTuple):
    table: dict[str, Any]
    """The file, as TOML data."""
    examples: dict[str, tuple[int, str]]
    """For each phrase, how many texts have it, and one of them."""
    questions: list[str]
    """What the values leave open."""

    @property
    def toml(self) -> str:
        return to_toml(self.table, self.questions)


@collector_paused()
def mine(
    pairs: Sequence[tuple[Record, str]],
    subject: str | None = None,
    kind: str | None = None,
    null_values: Sequence[str] | None = None,
) -> Mined | None:
    """None if the pairs prove no sentence about the subject. A subject or kind that is not given is found."""
    if not (corpus := align(pairs, subject, null_values)):
        return None
    patterns = propose(corpus)

    evidence = Evidence(corpus)
    evidence.kind = canonical_key(kind) if kind else find_kind(evidence, patterns)
    if evidence.kind and not (evidence.kind in evidence.keys and evidence.labels[evidence.kind]):
        raise UsageError(
            f'--kind is "{kind}", and no two records share a value of it.', "Name a key such as a category."
        )
    wordings = verify(evidence, patterns)

    lines = select(evidence, wordings)

    if not any(can_start(corpus.subject, own) for own in lines.values()):
        return None
    writer = FileWriter(evidence, wordings, lines)
    table = writer.table()
    return Mined(
        table,
        writer.examples,
        [each.doubt for each in corpus.spellings.values() if each.doubt and each.name in table["keys"]],
    )


def check_keys(names: set[str], **flags: str | None) -> None:
    for flag, key in flags.items():
        if names and key and canonical_key(key) not in set(map(canonical_key, names)):
            known = ", ".join(sorted(set(map(without_items, names)))[:20])
            raise UsageError(f'--{flag} is "{key}", and the table has no such key.', f"Name one of {known}.")
