"""One record's way through generation: a case, attempts at its text, and the row that results."""

from collections.abc import Sequence
from typing import NamedTuple

from treeplan.align.aligner import align
from treeplan.align.check import Fault, check
from treeplan.align.facts import Fact
from treeplan.align.lexicon import Lexicon
from treeplan.align.quotes import Alignment
from treeplan.inference.collate import Collator
from treeplan.inference.rows import Group, Row, Span
from treeplan.inference.runner import Draft, Request
from treeplan.inference.tree import merges
from treeplan.records.infobox import Record, Rejection, canonical_key
from treeplan.settings import Steering
from treeplan.text.articles import article_for
from treeplan.text.tokens import assemble, fold


class Rules(NamedTuple):
    """Steering, in canonical keys and with the model's own list filled in."""

    order: tuple[str, ...]
    required: frozenset[str]
    dropped: frozenset[str]

    @classmethod
    def of(cls, steering: Steering, lexicon: Lexicon) -> "Rules":
        order = tuple(dict.fromkeys(map(canonical_key, steering.order)))
        usual = (key for key, profile in lexicon.keys.items() if profile.required)
        required = usual if steering.require is None else map(canonical_key, steering.require)
        return cls(order, frozenset([*required, *order]), frozenset(map(canonical_key, steering.drop_keys)))


class Case(NamedTuple):
    facts: list[Fact]
    """All of them; the request holds those that fit the encoder."""
    request: Request
    rules: Rules
    notes: list[str]

    def opening_with(self, opening: tuple[int, ...]) -> "Case":
        return self._replace(request=self.request._replace(opening=opening))


class Attempt(NamedTuple):
    case: Case
    draft: Draft
    alignment: Alignment
    faults: list[Fault]

    def differs_from(self, other: "Attempt") -> bool:
        return self.alignment.text != other.alignment.text and self.draft.plan != other.draft.plan

    def safer_openings(self) -> list[tuple[int, ...]]:
        """The plan without the optional attributes that went wrong, if there are any."""
        coded, required = self.case.request.coded, self.case.rules.required
        wrong = {key for _, key in self.faults} - required
        kept = [index + 1 for index in self.draft.plan if coded[index].fact.key not in wrong]
        return [(*kept, 0)] if 0 < len(kept) < len(self.draft.plan) else []


class Judge:
    def __init__(self, lexicon: Lexicon, collator: Collator, model_id: str) -> None:
        self.lexicon, self.collator, self.model_id = lexicon, collator, model_id
        articles = ("a", "an", "A", "An") if lexicon.articles else ()
        last_words = (text.rpartition(" ")[2] for text, _, _ in collator.pieces)
        self._articles = {number: word for number, word in enumerate(last_words) if word in articles}
        self._inferred_ids: dict[str, list[int]] = {}
        for token, number in collator.vocabulary.writable_ids.items():
            if fold(token) in lexicon.inferred:
                self._inferred_ids.setdefault(fold(token), []).append(number)

    def case(self, record: Record | Rejection, rules: Rules) -> Case | Rejection:
        if isinstance(record, Rejection):
            return record
        facts = self.lexicon.facts(record)
        if rules.dropped:
            facts = [fact for fact in facts if fact.key not in rules.dropped]
        if not facts:
            return Rejection("empty")
        coded = list(map(self.collator.code, facts))
        kept = self.collator.fit(coded, rules.required)
        cut = [each.fact.label for each in coded if each.cut]
        if len(kept) < len(coded):
            cut += [facts[index].label for index in sorted(set(range(len(facts))) - set(kept))]
            coded = [coded[index] for index in kept]
        required = tuple([index for index, each in enumerate(coded) if each.fact.key in rules.required])
        opening = tuple([index + 1 for key in rules.order for index, each in enumerate(coded) if each.fact.key == key])
        request = Request(coded, required, opening, self._banned(facts) if self._inferred_ids else ())
        return Case(facts, request, rules, [f"truncated:{label}" for label in dict.fromkeys(cut)])

    def _banned(self, facts: list[Fact]) -> tuple[int, ...]:
        words = self.lexicon.unlicensed(facts) & self._inferred_ids.keys()
        return tuple(sorted(number for word in words for number in self._inferred_ids[word]))

    def attempts(self, cases: Sequence[Case], drafts: Sequence[Draft]) -> list[Attempt]:
        """The check reads the finished text, not the decoder's tokens, so it judges what will be published."""
        texts = [self._text(case.request, draft) for case, draft in zip(cases, drafts, strict=True)]
        attempts = []
        for case, draft, alignment in zip(
            cases, drafts, align(self.lexicon, [c.facts for c in cases], texts), strict=True
        ):
            faults = check(self.lexicon, alignment, case.rules.required, case.rules.order)
            if not draft.ended and ("unfinished", "") not in faults:
                faults.append(("unfinished", ""))
            attempts.append(Attempt(case, draft, alignment, faults))
        return attempts

    def _text(self, request: Request, draft: Draft) -> str:
        words, size = self.collator.pieces, len(self.collator.pieces)
        slots = [piece for coded in request.coded for piece in coded.pieces]
        pieces = [words[token] if token < size else slots[token - size] for token in draft.tokens]
        for place, token in enumerate(draft.tokens[:-1]):
            if token in self._articles and (article := article_for(pieces[place + 1][0])):
                (text, touches, _), written = words[token], self._articles[token]
                pieces[place] = text.removesuffix(written) + written[0] + article[1:], touches, False
        text = assemble(pieces)
        # A copied word may open the text. A name keeps its own case, as "iFold" and "e e cummings" must.
        if self.lexicon.cased and text[:1].islower():
            names = [c.fact.text for c in request.coded if c.fact.cue < 0 and c.fact.key not in self.lexicon.cues.keys]
            if not any(text.startswith(name) for name in names) and len(text[0].upper()) == 1:
                return text[0].upper() + text[1:]
        return text

    def row(self, result: Attempt | Rejection) -> Row:
        if isinstance(result, Rejection):
            return Row("rejected", None, None, [result.issue], [], [], [], [], None, self.model_id)
        case, draft, alignment, faults = result
        labels = [coded.fact.label for coded in case.request.coded]
        order = tuple(dict.fromkeys([*draft.plan, *range(len(labels))]))
        tree = [
            Group(layer, list(dict.fromkeys([labels[index] for index in members])))
            for layer, members in merges(draft.components, order)
        ]
        ends, facts = alignment.ends, case.facts
        spans = [Span(alignment.start(start), ends[end - 1], facts[i].label) for start, end, i, _ in alignment.mentions]
        return Row(
            "held" if faults else "ok",
            None if faults else alignment.text,
            alignment.text if faults else None,
            [self._issue(fault, facts) for fault in faults] + case.notes,
            list(dict.fromkeys([labels[index] for index in draft.plan])),
            list(dict.fromkeys([span.key for span in spans])),
            spans,
            [group for group in tree[:-1] if len(group.keys) > 1] + tree[-1:],
            draft.score,
            self.model_id,
        )

    def _issue(self, fault: Fault, facts: list[Fact]) -> str:
        code, key = fault
        if not key:
            return code
        return f"{code}:{next((fact.label for fact in facts if fact.key == key), self.lexicon.keys[key].name)}"
