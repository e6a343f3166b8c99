"""The checkpoints of a run: a folder each, and no index that could disagree with them.

Ray Train's own keeping misses an upload that fails, asks S3 for a new bucket, and overwrites its index in place.
"""

from collections.abc import Callable

from treeplan import storage
from treeplan.training.checkpoint import saved_step
from treeplan.training.trainer import Trainer

_PREFIX = "checkpoint_"


class Checkpoints:
    """Folders are named after their step. Those that Ray Train wrote are named after their time, and sort first."""

    def __init__(self, url: str) -> None:
        self.url, self._newest = url, ""

    def find_newest(self, tell: Callable[[str], None]) -> str:
        """The name of the newest whole checkpoint, or "". `tell` hears of each that is passed over."""
        steps = {name: saved_step(storage.join(self.url, name)) for name in self._names()}
        for name in (name for name, step in steps.items() if step is None):
            tell(f"The checkpoint {storage.join(self.url, name)} is not whole, and is passed over.")
        self._newest = max(((step, name) for name, step in steps.items() if step is not None), default=(0, ""))[1]
        return self._newest

    def save(self, trainer: Trainer, **notes: object) -> None:
        """Only once the new checkpoint is stored are those deleted that came before the last whole one."""
        name = f"{_PREFIX}step_{trainer.step:09}"
        trainer.save_checkpoint(storage.join(self.url, name), **notes)
        for old in self._names():
            if old < min(self._newest, name):
                storage.remove_folder(storage.join(self.url, old))
        self._newest = name

    def _names(self) -> list[str]:
        entries = storage.listing(self.url).items()
        return [name for name, entry in entries if name.startswith(_PREFIX) and entry["type"] == "directory"]
