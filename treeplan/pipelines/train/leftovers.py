"""What an interrupted run left in its folder, and whether this command can go on from it."""

from dataclasses import dataclass

from treeplan import storage
from treeplan.pipelines.train.checkpoints import Checkpoints
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.sharding import StagedPairs
from treeplan.training.checkpoint import Checkpoint
from treeplan.training.phrase_wording import PhraseWording
from treeplan.training.wording import Wording
from treeplan.wordings import read_wording


@dataclass(frozen=True)
class Leftovers:
    checkpoint: Checkpoint | None = None
    """The newest that is whole."""
    wording: Wording | None = None
    """That the checkpoint stores."""
    pairs: StagedPairs | None = None
    """That the checkpoint names, if they are still there. Then nothing is studied again."""

    @classmethod
    def find(cls, folder: RunFolder) -> "Leftovers":
        checkpoints = Checkpoints(folder.checkpoints())
        if not (newest := checkpoints.find_newest(lambda _: None)):  # The workers name those that are not whole.
            return cls()
        checkpoint = Checkpoint.open(storage.join(checkpoints.url, newest))
        if files := checkpoint.files():
            wording = read_wording(checkpoint.position["model_format"], files)
            return cls(checkpoint, wording, StagedPairs.find(checkpoint.position["pairs"], folder.pairs))
        return cls(checkpoint)

    def matches(self, wording: Wording) -> bool:
        """Whether the checkpoint was trained with these tokens. Equal sizes are no proof, and doubt means no.

        One of format 1 does not store its own. Free wording studies the same data alike in every release.
        """
        if not self.wording:
            return not isinstance(wording, PhraseWording)
        stored, now = self.wording.language, wording.language
        return (stored.vocabulary, stored.max_words) == (now.vocabulary, now.max_words)
