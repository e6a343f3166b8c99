"""Learn the cue and role classifiers. Their only teacher is which values each record has.

A word either states one of its record's values or states nothing. If it states class c with chance p(c), the
record is `p(nothing) + Σ p(c) / prior(c)` times as likely as by chance, summed over the record's classes. That is
maximised first word by word, to find the anchors, and then here with each anchor's surroundings.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from treeplan.paper.align.aligner import Strip, align, lay_out, role_places, statements
from treeplan.paper.align.cues import FIRST_WORD, OFFSETS, Cues, Floats, Ints, Roles, windows
from treeplan.paper.align.lexicon import Lexicon
from treeplan.paper.align.quotes import Alignment, find_quotes
from treeplan.paper.learn.anchors import find_anchors
from treeplan.records.infobox import Record

# Shapes: R texts, M places, W context ids, C classes, K keys, O offsets.
_STEPS = 400
_BATCH = 2048
_SYNONYM = 0.1
"""How often two values must be stated as each other, both ways added up, to be synonyms."""
_SPARSITY = 1.5e-5
_SHRINK = 1.0
"""The precision of the Gaussian prior on context weights."""


def learn_cues(lexicon: Lexicon, classes: list[tuple[str, str]], pairs: Sequence[tuple[Record, str]]) -> Cues:
    """Cues for those keys of `classes` that the texts turn out to state."""
    if not classes:
        return Cues()
    cues = Cues(classes)
    draft = replace(lexicon, cues=cues)
    alignments = [find_quotes(draft.facts(record), text) for record, text in pairs]
    strip = lay_out(draft, alignments)
    has_RC = np.zeros((len(alignments), len(classes)), np.float32)
    for row, alignment in enumerate(alignments):
        has_RC[row, [fact.cue for fact in alignment.facts if fact.cue >= 0]] = 1
    prior_C = has_RC.mean(axis=0).clip(min=1e-4)
    share_WC = find_anchors(draft, strip, has_RC)

    stated_keys = np.unique(cues.key_C[share_WC.any(axis=0)])
    if len(stated_keys) < len(cues.keys):
        kept = [name for name, key in zip(classes, cues.key_C, strict=True) if key in stated_keys]
        return learn_cues(lexicon, kept, pairs)

    centres = np.flatnonzero(share_WC.sum(axis=1)[strip.ids])
    words, lift_MC = torch.from_numpy(strip.ids[centres]), torch.from_numpy((has_RC / prior_C)[strip.row[centres]])
    with np.errstate(divide="ignore"):
        start_WC = torch.from_numpy(np.log(share_WC / (1.05 - share_WC.sum(axis=1, keepdims=True)).clip(min=0.05)))
    shift_WC = torch.zeros_like(start_WC, requires_grad=True)

    def loss(context_MC: Tensor, batch: Tensor) -> Tensor:
        # Not `[...]`, whose gradient several threads would add up in no fixed order.
        odds_MC = ((start_WC + shift_WC).index_select(0, words[batch]) + context_MC).clamp(max=30).exp()
        return (odds_MC.sum(1).log1p() - (odds_MC * lift_MC[batch]).sum(1).log1p()).mean()

    # What a word says about one key must not sway another: that would be the data set's correlations, not language.
    member_CK = np.eye(len(cues.keys), dtype=np.float32)[cues.key_C]
    mass_WK = share_WC @ member_CK
    free_WC = ((mass_WK > 0) | ~mass_WK.any(axis=1, keepdims=True))[:, cues.key_C]
    context_OWC = _fit(windows(strip.ids, centres), free_WC, loss, [shift_WC], _SPARSITY)
    cues = Cues(classes, prior_C, (start_WC + shift_WC).detach().numpy(), context_OWC, _strong(draft, strip, mass_WK))
    return replace(cues, synonyms_CC=_synonyms(cues, strip, has_RC))


def _strong(lexicon: Lexicon, strip: Strip, mass_WK: Floats) -> NDArray[np.bool_]:
    """Anchors that nearly always mean something and are not rare, and those that are words of a value."""
    uses_W = np.bincount(strip.ids, minlength=len(mass_WK))
    strong_WK = (mass_WK > 0) & ((mass_WK.sum(axis=1) >= 0.85) & (uses_W >= (strip.row[-1] + 1) / 300))[:, None]
    for (_, value), key in zip(lexicon.cues.classes, lexicon.cues.key_C, strict=True):
        for word in set(value.split()) & lexicon.context_ids.keys():
            strong_WK[lexicon.context_ids[word], key] |= mass_WK[lexicon.context_ids[word]].sum() >= 0.75
    return strong_WK


def _synonyms(cues: Cues, strip: Strip, has_RC: Floats) -> Floats:
    found = statements(cues, strip)
    own_SC = cues.key_C == found.key_S[:, None]
    said_SC = np.eye(len(cues.classes), dtype=np.float32)[found.fit_SC.argmax(axis=1)]
    counts_CC = said_SC.T @ (has_RC[found.row_S] * own_SC)
    share_CC = np.where(counts_CC >= 5, counts_CC / counts_CC.sum(axis=0).clip(min=1), 0)
    # The two values of a key are opposites, however often careless texts confuse them.
    return ((share_CC + share_CC.T >= _SYNONYM) & (np.bincount(cues.key_C)[cues.key_C] > 2)).astype(np.float32)


def learn_roles(lexicon: Lexicon, alignments: Sequence[Alignment]) -> Roles:
    """Roles for the keys whose values stand whole in many texts."""
    keys = sorted(
        key
        for key, profile in lexicon.keys.items()
        if (profile.unit or profile.intact or key in lexicon.cues.keys)
        and profile.count * profile.stated * profile.quoted >= 20
    )
    if len(keys) < 2:
        return Roles()
    draft = replace(lexicon, roles=Roles(keys))
    strips = [(lay_out(draft, alignments), alignments)]
    # A new value of a closed key is read as a plain quote, so each such key is shown once in that way.
    for key in sorted(set(keys) & set(lexicon.cues.keys)):
        quoted = [r for r in alignments[:4000] if any(r.facts[m.fact].key == key and m.quote >= 0 for m in r.mentions)]
        facts = [
            [replace(f, cue=-1, unit=True) if f.key == key else f for f in alignment.facts] for alignment in quoted
        ]
        if again := align(lexicon, facts, [alignment.text for alignment in quoted]):
            strips.append((lay_out(draft, again), again))
    places = [(strip, *role_places(draft, strip, found)[:2]) for strip, found in strips]
    around_MO = np.concatenate([windows(strip.ids, centres) for strip, centres, _ in places])
    key_M = torch.from_numpy(np.concatenate([found for _, _, found in places]))
    weight_K = torch.bincount(key_M, minlength=len(keys)).clamp(min=1) ** -0.5

    def loss(logits_MK: Tensor, batch: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(logits_MK, key_M[batch], weight_K)

    return Roles(keys, _fit(around_MO, np.ones((FIRST_WORD + len(lexicon.context), len(keys)), bool), loss, [], 0))


def _fit(
    around_MO: Ints,
    free_WC: NDArray[np.bool_],
    loss: Callable[[Tensor, Tensor], Tensor],
    more: list[Tensor],
    sparsity: float,
) -> Floats:
    """Context weights that minimise `loss`. Offsets on one side share a part, so "not" counts from any distance."""
    around, side_O = torch.from_numpy(around_MO), torch.from_numpy(OFFSETS > 0).long()
    shape, free = free_WC.shape, torch.from_numpy(free_WC)
    own_OWC = torch.zeros(len(OFFSETS), *shape, requires_grad=True)
    shared_2WC = torch.zeros(2, *shape, requires_grad=True)
    rows_MO = around + torch.arange(len(OFFSETS)) * shape[0]
    optimizer = torch.optim.Adam([own_OWC, shared_2WC, *more], lr=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.02, _STEPS)
    random = torch.Generator().manual_seed(0)
    for _ in range(_STEPS):
        batch = torch.randint(len(around), (min(_BATCH, len(around)),), generator=random)
        table = ((own_OWC + shared_2WC.index_select(0, side_O)) * free).flatten(0, 1)
        penalty = _SHRINK * (own_OWC.square().sum() + shared_2WC.square().sum()) / (2 * len(around))
        penalty = penalty + sparsity * (own_OWC.abs().sum() + shared_2WC.abs().sum())
        optimizer.zero_grad()
        (loss(torch.nn.functional.embedding_bag(rows_MO[batch], table, mode="sum"), batch) + penalty).backward()
        optimizer.step()
        schedule.step()
    return (own_OWC + shared_2WC[side_O]).detach().numpy()
