"""What is known of English Wikipedia's templates, from the TOML files beside this one."""

import fnmatch
import re
import tomllib
from collections.abc import Iterable
from importlib import resources
from typing import Any


def load(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath(name).read_text("utf-8"))


class Names:
    """A set of names, in which case does not matter and `*` stands for anything."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._pattern = re.compile("|".join(map(fnmatch.translate, patterns)), re.IGNORECASE)

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.match(name))
