"""Everything learnt from the training pairs before the network, and how it is stored."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from numpy.typing import NDArray

from treeplan.paper.align.cues import Cues, Roles
from treeplan.paper.align.facts import KeyProfile
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.vocabulary import WordVocabulary
from treeplan.text.spelling import Spelling

_WORD_SETS = ("common", "known", "copy_only", "openers")
_CUE_ARRAYS = [field.name for field in fields(Cues)][1:]


@dataclass(frozen=True, eq=False)
class FreeLanguage:
    lexicon: Lexicon
    vocabulary: WordVocabulary
    max_words: int
    """A text that has not ended after this many steps is unfinished."""
    summary: dict[str, float]
    """Figures about the pairs that were studied."""

    ties_sentences = False

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """JSON, and the arrays that go beside it."""
        lexicon, cues, roles = self.lexicon, self.lexicon.cues, self.lexicon.roles
        stored = {field.name: getattr(lexicon, field.name) for field in fields(lexicon)}
        stored |= {name: sorted(stored[name]) for name in _WORD_SETS}
        stored |= {
            "keys": {key: asdict(p) for key, p in lexicon.keys.items()},
            "cues": cues.classes,
            "roles": roles.keys,
        }
        arrays = {f"cues.{name}": getattr(cues, name) for name in _CUE_ARRAYS} | {"roles": roles.context_OWK}
        whole = {"lexicon": stored, "vocabulary": asdict(self.vocabulary)}
        return whole | {"max_words": self.max_words, "summary": self.summary}, arrays

    @classmethod
    def from_parts(cls, whole: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> "FreeLanguage":
        stored = dict(whole["lexicon"])
        stored |= {name: frozenset(stored[name]) for name in _WORD_SETS}
        stored["keys"] = {
            key: KeyProfile(**profile | {"spelling": Spelling(**profile["spelling"])})
            for key, profile in stored["keys"].items()
        }
        classes = [(key, value) for key, value in stored["cues"]]
        stored["cues"] = Cues(classes, *(arrays[f"cues.{name}"] for name in _CUE_ARRAYS))
        stored["roles"] = Roles(stored["roles"], arrays["roles"])
        return cls(Lexicon(**stored), WordVocabulary(**whole["vocabulary"]), whole["max_words"], whole["summary"])
