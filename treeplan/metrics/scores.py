"""All the metrics of a set of texts, kept text by text so that any subset or resample can be scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics import BLEU

from treeplan.metrics.bleu import Tokenize, bleu, bleu_of
from treeplan.metrics.parent import parent
from treeplan.metrics.rouge import rouge_4, rouge_l
from treeplan.records.infobox import Example, Rejection

RESAMPLES = 1000


@dataclass(frozen=True)
class Scores:
    bleu_signature: str
    bleu_statistics: np.ndarray
    by_text: dict[str, np.ndarray]
    """The metrics that are means over texts, from 0 to 100."""

    def overall(self, rows: np.ndarray | slice = slice(None)) -> dict[str, float]:
        """Every metric of some of the texts, from 0 to 100."""
        means = {name: float(values[rows].mean()) for name, values in self.by_text.items()}
        return {"bleu": bleu_of(self.bleu_statistics[rows]), **means}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals, by a seeded bootstrap over records."""
        rng, count = np.random.default_rng(0), len(self.bleu_statistics)
        samples = [self.overall(rng.integers(count, size=count)) for _ in range(RESAMPLES)]
        bounds = {name: np.percentile([sample[name] for sample in samples], [2.5, 97.5]) for name in samples[0]}
        return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


def score(texts: Sequence[str], examples: Sequence[Example], tokenize: Tokenize = "13a") -> Scores:
    """Score `texts[i]` against `examples[i]`. PARENT counts the same tokens as BLEU."""
    corpus = bleu(texts, [example.references for example in examples], tokenize)
    tokenizer = BLEU(tokenize=tokenize).tokenizer

    def words(text: str) -> list[str]:
        return tokenizer(text.lower()).split()

    rows = []
    for text, (_, record, references) in zip(texts, examples, strict=True):
        values = [] if isinstance(record, Rejection) else [words(value) for _, value in record]
        grounded = parent(words(text), [words(reference) for reference in references], values)
        rows.append((rouge_l(text, references), rouge_4(text, references), grounded))
    by_text = dict(zip(("rouge_l", "rouge_4", "parent"), 100 * np.array(rows).T, strict=True))
    return Scores(corpus.signature, corpus.statistics, by_text)
