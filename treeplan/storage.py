"""Paths and fsspec URLs: placeholders, file systems, and small whole files."""

import datetime
import json
import os
import re
import traceback
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

import fsspec
from fsspec import AbstractFileSystem
from fsspec.asyn import AsyncFileSystem
from fsspec.implementations.local import LocalFileSystem

from treeplan.errors import TreeplanError, UsageError, is_outage

_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_CLIENT_LIBRARIES = {"botocore", "aiobotocore", "aiohttp", "gcsfs", "google", "azure", "requests"}
_VERSION_FIELDS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def expand(url: str, date: datetime.date | None = None) -> str:
    """Fill in `{storage}` and `{date}`, which is today in UTC unless given."""
    home = os.environ.get("TREEPLAN_STORAGE") or os.path.expanduser("~/treeplan")
    filled = url.replace("{storage}", home.removesuffix("/")).replace("{date}", (date or today()).isoformat())
    if unknown := re.search(r"\{\w*\}", filled):
        raise UsageError(f"{url} holds the unknown placeholder {unknown[0]}.", "Use only {date} and {storage}.")
    return filled


def is_local(url: str) -> bool:
    return "://" not in url or url.startswith(("file://", "local://"))


def is_uploaded(path: str) -> bool:
    """Whether a file lies in the copy that Ray's --working-dir makes on each node, under a hash of its content."""
    return "/runtime_resources/working_dir_files/" in path


def absolute(url: str) -> str:
    """The same place, spelled so that a process in another folder finds it."""
    return resolve(url)[1] if is_local(url) else url.rstrip("/")


def join(url: str, *names: str) -> str:
    return "/".join([url.removesuffix("/"), *names])


def resolve(url: str, **options: Any) -> tuple[AbstractFileSystem, str]:
    """The file system of a path or URL, and the path within it. Listings are fresh, since other processes write."""
    if not url.strip() or "\0" in url:
        raise UsageError(f"{url!r} is not a path.", "Give a path or a URL.")
    url = expand(url)
    if is_local(url):
        return LocalFileSystem(auto_mkdir=True), LocalFileSystem._strip_protocol(url)
    protocol = url.partition("://")[0]
    try:
        with reaching(url):
            fs, path = fsspec.core.url_to_fs(url, **options)
    except UsageError:
        raise
    except ImportError as error:
        fix = f"Run: pip install 'treeplan[{_EXTRAS[protocol]}]'" if protocol in _EXTRAS else str(error)
        raise UsageError(f"The package that reads {protocol}:// is not installed.", fix) from error
    except ValueError as error:
        raise UsageError(f"Cannot use {url}: {error}", "Give a path, or a URL such as s3://bucket/folder.") from error
    if protocol in ("s3", "s3a"):
        from treeplan.s3 import PatientS3

        fs = PatientS3(**fs.storage_options)
    fs.invalidate_cache()
    return fs, path.rstrip("/") or path


def is_fault(error: BaseException) -> bool:
    """Whether an error comes from storage. Cloud clients raise their own kinds besides OSError."""
    module = type(error).__module__
    if type(error) is ValueError and (frames := list(traceback.walk_tb(error.__traceback__))):  # GCS's HTTP 400.
        module = frames[-1][0].f_globals.get("__name__", "")
    return isinstance(error, OSError) or module.partition(".")[0] in _CLIENT_LIBRARIES


@contextmanager
def reaching(url: str, action: str = "read", kind: type[TreeplanError] = UsageError) -> Iterator[None]:
    """Turn a storage fault into an error that names `url`: of `kind`, unless it is an outage or a full disk."""
    try:
        yield
    except Exception as error:
        if not is_fault(error):
            raise
        reason = str(getattr(error, "strerror", None) or error).rstrip(".") or type(error).__name__
        if is_outage(error):
            remote = "the credentials, the storage service and the network"
            check = "the disk and its free space" if is_local(url) else remote
            raise TreeplanError(f"Cannot {action} {url}: {reason}.", f"Check {check}, and run again.") from error
        if isinstance(error, FileNotFoundError) and action == "read":
            raise kind(f"{url} does not exist.", "Check the path.") from error
        fix = "its permissions" if is_local(url) else "the credentials"
        raise kind(f"Cannot {action} {url}: {reason}.", f"Check the path and {fix}.") from error


def version(info: Mapping[str, Any]) -> str:
    """What changes when a file is rewritten, from an entry of an fsspec listing."""
    return next((str(info[field]).strip('"') for field in _VERSION_FIELDS if info.get(field)), "")


def exists(url: str) -> bool:
    """Unlike `fs.exists`, this does not take a refusal or an outage for "no"."""
    fs, path = resolve(url)
    with reaching(url):
        try:
            fs.info(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
    return True


def listing(url: str) -> dict[str, dict[str, Any]]:
    """The entries of a folder by name, in order. A missing folder is empty."""
    fs, path = resolve(url)
    with reaching(url):
        try:
            entries = fs.ls(path, detail=True)
        except FileNotFoundError:
            return {}
    inside = (entry for entry in entries if entry["name"].rstrip("/") != path)
    return dict(sorted({entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in inside}.items()))


def read_bytes(url: str) -> bytes:
    fs, path = resolve(url)
    with reaching(url):
        return fs.cat_file(path)


@contextmanager
def writing(url: str) -> Iterator[IO[bytes]]:
    """A stream to a hidden file, which takes the name `url` only if the block succeeds."""
    fs, path = resolve(url)
    folder, _, name = path.rpartition("/")
    partial, is_on_disk = f"{folder}/.{name}.{uuid.uuid4().hex[:8]}.partial", isinstance(fs, LocalFileSystem)
    try:
        with reaching(url, "write"):
            with fs.open(partial, "wb") as stream:
                yield stream
                if is_on_disk:
                    stream.flush()
                    os.fsync(stream.fileno())
            publish = os.replace if is_on_disk else fs.cp_file
            publish(partial, path)
    finally:
        with suppress(Exception):
            fs.rm_file(partial)


def write_bytes(url: str, content: bytes) -> None:
    """Write a file, and any folders above it. A reader sees the old content or the new, never a part."""
    fs, path = resolve(url)
    if isinstance(fs, LocalFileSystem):
        with writing(url) as stream:
            stream.write(content)
    else:
        with reaching(url, "write"):
            _make_parent(fs, path)
            fs.pipe_file(path, content)


def move(url: str, target: str) -> None:
    """Move a file within one file system, over any that is there. Raises the storage's own errors."""
    (fs, old), (_, new) = resolve(url), resolve(target)
    _make_parent(fs, new)
    if isinstance(fs, LocalFileSystem):
        os.replace(old, new)
    else:  # Not `fs.mv`, which takes brackets in a name for a pattern.
        fs.cp_file(old, new)
        fs.rm_file(old)


def remove(url: str, kind: type[TreeplanError] = UsageError) -> None:
    """Delete a file, if it is there."""
    fs, path = resolve(url)
    with reaching(url, "delete", kind), suppress(FileNotFoundError):
        fs.rm_file(path)


def remove_folder(url: str) -> None:
    """Delete a folder of files, if it is there."""
    fs, path = resolve(url)
    with reaching(url, "delete"), suppress(FileNotFoundError):
        for name in fs.find(path):  # Not `fs.rm`, which takes brackets in a folder's name for a pattern.
            fs.rm_file(name)
        if not isinstance(fs, AsyncFileSystem):  # Object stores have no folders.
            with suppress(OSError):  # Another process may have written again.
                fs.rmdir(path)


def _make_parent(fs: AbstractFileSystem, path: str) -> None:
    if not isinstance(fs, AsyncFileSystem):  # Object stores have no folders, and would make a bucket.
        fs.makedirs(fs._parent(path), exist_ok=True)


def read_json(url: str) -> Any:
    content = read_bytes(url)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{url} is not valid JSON: {error}.", "Restore the file, or write it again.") from error


def write_json(url: str, value: object) -> None:
    write_bytes(url, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())
