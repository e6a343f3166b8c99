"""Free wording as the rest of the program sees it. Nothing else in this folder is used from outside."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import safetensors.numpy
from rich.table import Table

from treeplan.inference.card import CUES, LANGUAGE, ModelCard
from treeplan.model.network import TreePlan
from treeplan.paper.dataset import code_pairs
from treeplan.paper.engine import FreeEngine
from treeplan.paper.language import FreeLanguage
from treeplan.paper.lessons import FreeLessons
from treeplan.paper.study import study, understanding
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings, SearchSettings
from treeplan.training.schedule import Pace
from treeplan.training.wording import Advice, Study


@dataclass
class FreeWording:
    language: FreeLanguage

    model_format = 1
    pace = Pace(epochs=30, least_epochs=3, rounds_per_epoch=2, polish_records=12)
    advice = Advice(
        least_pairs=300,
        if_unfit="leave out --wording free",
        if_fit="Its check cannot see a false claim in ordinary words, so read its texts.",
    )

    @classmethod
    def study(cls, examples: Sequence[Example], model: ModelSettings) -> Study:
        language = study(examples, model)
        return Study(cls(language), partial(code_pairs, language, model))

    @classmethod
    def read(cls, files: dict[str, bytes]) -> "FreeWording":
        return cls(FreeLanguage.from_parts(json.loads(files[LANGUAGE]), safetensors.numpy.load(files[CUES])))

    def files(self) -> dict[str, bytes]:
        stored, arrays = self.language.to_parts()
        text = json.dumps(stored, ensure_ascii=False, separators=(",", ":"))
        return {CUES: safetensors.numpy.save(arrays), LANGUAGE: text.encode()}

    def engine(
        self,
        card: ModelCard,
        network: TreePlan,
        *,
        reuse: bool,
        search: SearchSettings,
        graphs: bool | None = None,
        **_: object,
    ) -> FreeEngine:
        return FreeEngine(card, self.language, network, reuse=reuse, search=search, graphs=graphs)

    def lessons(self, pairs: pa.Table, network: TreePlan, model: ModelSettings) -> FreeLessons:
        return FreeLessons(self.language, pairs, network, model)

    def overview(self) -> Table:
        return understanding(self.language)

    def remedy(self, label: str) -> str:
        return "Give texts that state it, or --require it."
