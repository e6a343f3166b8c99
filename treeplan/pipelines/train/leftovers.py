"""What an interrupted run left in its folder, and whether this command can go on from it."""

from dataclasses import dataclass

from treeplan import storage
from treeplan.older.checkpoint import matches_format_1
from treeplan.pipelines.train.checkpoints import Checkpoints
from treeplan.pipelines.train.corpus import Corpus
from treeplan.pipelines.train.folder import RunFolder
from treeplan.pipelines.train.sharding import StagedPairs, read_pairs
from treeplan.settings import ModelSettings
from treeplan.training.checkpoint import Checkpoint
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
    pair_files: tuple[str, ...] = ()
    """All that were there before this command."""

    @classmethod
    def find(cls, folder: RunFolder) -> "Leftovers":
        checkpoints = Checkpoints(folder.checkpoints())
        if not (newest := checkpoints.find_newest(lambda _: None)):  # The workers name those that are not whole.
            return cls()
        checkpoint = Checkpoint.open(storage.join(checkpoints.url, newest))
        if files := checkpoint.files():
            wording = read_wording(checkpoint.position["model_format"], files)
            return cls(checkpoint, wording, StagedPairs.find(checkpoint.position["pairs"], folder.pairs))
        names = (name for name in storage.listing(folder.pairs) if name.endswith(".parquet"))
        return cls(checkpoint, pair_files=tuple(storage.join(folder.pairs, name) for name in names))

    def matches(self, corpus: Corpus, pairs: StagedPairs, model: ModelSettings) -> bool:
        """Whether the checkpoint's tokens are the corpus's. Equal sizes are no proof, and doubt means no."""
        if self.wording:
            stored, now = self.wording.language, corpus.wording.language
            return (stored.vocabulary, stored.max_words) == (now.vocabulary, now.max_words)
        return self.checkpoint is not None and matches_format_1(
            self.checkpoint, corpus.wording, model, corpus.valid, lambda: _are_equal(self.pair_files, pairs.files)
        )


def _are_equal(files: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return bool(files) and read_pairs(files) == read_pairs(others)
