"""Failures that are expected. Each prints as its cause and its fix, and has its own exit status."""

import errno
import os

_MISTAKES = {"ENOENT", "EACCES", "EPERM", "EROFS", "EEXIST", "EISDIR", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "EINVAL"}
_LOST_ON_THE_WAY = {  # By name, since the cloud clients are optional.
    *("ConnectionError", "TimeoutError", "ClientConnectionError", "ClientPayloadError", "HTTPClientError"),
    *("IncompleteReadError", "ResponseParserError", "FlexibleChecksumError", "TransportError", "ChecksumError"),
    "CredentialRetrievalError",
}
_GARBLED = {"RequestTimeout", "BadDigest", "XAmzContentSHA256Mismatch"}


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


def lacks_instance_credentials(error: BaseException) -> bool:
    """Whether botocore found no credentials, perhaps because the instance's metadata service took over a second."""
    asks_the_instance = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"
    return asks_the_instance and type(error).__name__ == "NoCredentialsError"


def is_outage(error: BaseException) -> bool:
    """Whether a storage fault is none of the user's doing, so that the same request may succeed later."""
    if lacks_instance_credentials(error):
        return True
    for link in error, error.__cause__:  # s3fs and fsspec put an OSError in front of the client's own error.
        status = getattr(link, "status", None) or getattr(link, "code", None)
        if isinstance(answer := getattr(link, "response", None), dict):
            if answer.get("Error", {}).get("Code") in _GARBLED:
                return True
            status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if isinstance(status, int):  # S3 may find a copy's fault only after it has answered 200.
            return status in (200, 408, 429) or (status >= 500 and status != 501)
        if any(kind.__name__ in _LOST_ON_THE_WAY for kind in type(link).__mro__):
            return True
    return isinstance(error, OSError) and bool(error.errno) and errno.errorcode.get(error.errno or 0) not in _MISTAKES
