"""Failures that are expected. Each prints as its cause and its fix, and has its own exit status."""


class TreeplanError(Exception):
    """A run failed for a known reason."""

    exit_status = 1

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}" if self.fix else self.cause


class UsageError(TreeplanError, ValueError):
    """A flag, config, path, input or model folder is wrong."""

    exit_status = 2


class GuardError(TreeplanError):
    """A guard stopped a commit, or a score fell below its minimum."""

    exit_status = 3
