"""A phrasebook as training sees it."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import date

import pyarrow as pa

from treeplan.inference.card import FORMAT_VERSION, LANGUAGE, PHRASES, ModelCard
from treeplan.inference.phrase_engine import PhraseEngine
from treeplan.inference.phrase_network import PhraseNetwork
from treeplan.model.network import TreePlan
from treeplan.phrases.book import Phrasebook
from treeplan.phrases.language import PhraseLanguage
from treeplan.phrases.token_table import TokenTable
from treeplan.records.infobox import canonical_key
from treeplan.settings import ModelSettings
from treeplan.training.phrase_lessons import PhraseLessons
from treeplan.training.schedule import Pace
from treeplan.training.wording import Advice


@dataclass
class PhraseWording:
    language: PhraseLanguage

    model_format = FORMAT_VERSION

    @classmethod
    def read(cls, files: dict[str, bytes], book: Phrasebook | None = None) -> "PhraseWording":
        """`book` is that of the files, if it has been parsed already."""
        stored = json.loads(files[LANGUAGE])
        language = PhraseLanguage(files[PHRASES].decode(), TokenTable.from_json(stored.pop("tokens")), **stored)
        return cls(language.with_book(book) if book else language)

    @property
    def advice(self) -> Advice:
        return Advice(
            least_pairs=20,
            if_unfit="add phrases to {run}/phrases.toml, and use --model {run} --phrases {run}/phrases.toml",
            if_fit="Read {run}/phrases.toml once: texts hold no other words.",
            chooses=self.language.chooses,
        )

    @property
    def pace(self) -> Pace:
        """Overlap with a reference that says more than the file can would teach a planner never to choose."""
        return Pace(epochs=8, least_epochs=1, rounds_per_epoch=0 if self.language.chooses else 8, polish_records=20)

    def files(self) -> dict[str, bytes]:
        stored = asdict(self.language)
        del stored["toml"]
        return {PHRASES: self.language.toml.encode(), LANGUAGE: json.dumps(stored, ensure_ascii=False).encode()}

    def engine(
        self, card: ModelCard, network: TreePlan, *, reuse: bool, today: date | None = None, **_: object
    ) -> PhraseEngine:
        """A phrasebook leaves nothing to search for."""
        card = card if card.book else replace(card, book=self.language.book)  # In training, no model is stored yet.
        return PhraseEngine(card, PhraseNetwork(self.language, network, reuse=reuse), today)

    def lessons(self, pairs: pa.Table, network: TreePlan, model: ModelSettings) -> PhraseLessons:
        return PhraseLessons(self.language, pairs, network)

    def overview(self) -> str:
        known, optional = len(self.language.tokens.phrases), len(set().union(*self.language.optional_keys.values()))
        if optional:
            return f"The network tells {known:,} phrases apart, and chooses among {optional:,} keys."
        return f"The phrasebook has {known:,} phrases that are on."

    def remedy(self, label: str) -> str:
        book, keys = self.language.book, self.language.book.keys_from(canonical_key(label))
        own = [line for kind in book.kinds.values() for line in kind.all_lines() if keys & line.keys]
        if book.subject in keys:
            return "It is the subject: fill it in."
        if any(line.on for line in own):
            return "Its phrases do not fit every value: add one, or loosen a condition."
        if own:
            return "Switch one of its phrases on, or add one."
        return f'It has no phrase: add one under does, such as "has {{{label}}}".'
