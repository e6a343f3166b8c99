"""A checkpoint of format 1 holds weights, but not what their tokens stand for. That must be shown another way."""

from collections.abc import Callable, Sequence

from treeplan.errors import UsageError
from treeplan.model.network import TreePlan
from treeplan.records.infobox import Example
from treeplan.settings import ModelSettings
from treeplan.training.checkpoint import Checkpoint
from treeplan.training.phrase_wording import PhraseWording
from treeplan.training.validation import merit, validate
from treeplan.training.wording import Wording


def matches_format_1(
    checkpoint: Checkpoint,
    wording: Wording,
    model: ModelSettings,
    valid: Sequence[Example],
    has_same_pairs: Callable[[], bool],
) -> bool:
    """Whether the checkpoint was trained with the tokens of a wording that has just been studied.

    Free wording studies the same data alike in every release. A phrasebook must retell the texts in the same steps,
    and the best weights, read by its tokens, must score exactly what the run recorded for them.
    """
    if not isinstance(wording, PhraseWording):
        return True
    recorded: dict[str, float] = max(reversed(checkpoint.position["history"]), key=merit, default={})
    if not recorded.get("bleu") or not has_same_pairs():
        return False
    best = TreePlan(model, wording.language).eval()
    try:
        checkpoint.restore({"best": best})
    except UsageError:  # The number of tokens differs.
        return False
    return validate(best, model, wording, valid).items() <= recorded.items()
