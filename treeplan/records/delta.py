"""The current version of a Delta table, as `deltalake` reads it from the log."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from fsspec.asyn import sync

from treeplan import storage
from treeplan.errors import TreeplanError, UsageError
from treeplan.records import layout
from treeplan.records.contents import Contents, DataFile, Snapshot
from treeplan.records.view import TableSchema, View, pack_deleted, stored_name

_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"),
    *("typeWidening", "typeWidening-preview", "variantType", "variantType-preview"),
    *("variantShredding", "variantShredding-preview"),
}
"""The reader features that are honoured here. A later deltalake may open a table with another."""
_CATALOG_MANAGED = re.compile(r"catalog[- ]?(managed|owned)", re.I)
_LOG_FILE = re.compile(r"_delta_log/(_sidecars/)?\w[\w.-]*\.(json|parquet)|(\w+/)?deletion_vector_[\w-]+\.bin")
_OUTAGE = re.compile(r"status code: (5\d\d|429|408)|error sending request|timed out|Input/output error", re.I)


def read_delta(url: str) -> Contents:
    try:
        with _log_uri(url) as uri:
            return _read(url, uri)
    except (DeltaError, OSError, pa.ArrowException) as error:
        reason = " ".join(re.sub(r"\x1b\[[0-9;]*m|↳", "", str(error)).split()).rstrip(".")
        if _CATALOG_MANAGED.search(reason.replace(url, "")):
            raise UsageError(
                f"{url} is a catalog-managed Delta table: its newest commits are known only to its catalog.",
                "Export a snapshot as Parquet, or copy it to a Delta table without the feature catalogManaged.",
            ) from None
        if _OUTAGE.search(reason):
            raise TreeplanError(
                f"Cannot read {url}: {reason}.", "Check the storage service and the network, and run again."
            ) from None
        raise UsageError(
            f"deltalake cannot read the table {url}: {reason}.",
            "Check the credentials and _delta_log. If a feature is named, drop it or export a snapshot as Parquet.",
        ) from None


@contextmanager
def _log_uri(url: str) -> Iterator[str]:
    """Where deltalake is to read a table's log. It knows Google's storage only as gs://."""
    if re.search("%[0-9A-Fa-f]{2}", os.path.realpath(url) if storage.is_local(url) else url):
        # deltalake unescapes such a path once too often, however it is spelled. So it reads a copy.
        with tempfile.TemporaryDirectory() as copy:
            _copy_log(url, copy)
            yield copy
    elif storage.is_local(url):
        yield url
    else:
        scheme, bucket, path = re.split("://|/", f"{url}/", maxsplit=2)
        yield f"{'gs' if scheme == 'gcs' else scheme}://{bucket}/{quote(path)}"


def _copy_log(url: str, folder: str) -> None:
    """With the deletion vectors. Without _last_checkpoint, which a writer may move past the files that were listed."""
    fs, root = storage.resolve(url)
    with storage.reaching(url):
        for path in fs.find(root):
            if _LOG_FILE.fullmatch(name := path.removeprefix(f"{root}/")):
                os.makedirs(os.path.dirname(copy := os.path.join(folder, name)), exist_ok=True)
                fs.get_file(path, copy)


def _read(url: str, log_uri: str) -> Contents:
    fs, root = storage.resolve(url)
    options = _s3_options(fs, url) if log_uri.startswith(("s3://", "s3a://")) else None
    table = DeltaTable(log_uri, storage_options=options)
    if unknown := sorted(set(table.protocol().reader_features or ()) - _FEATURES):
        raise UsageError(
            f"{url} uses the Delta feature {unknown[0]}, which cannot be read.",
            "Drop the feature, or export a snapshot as Parquet.",
        )
    metadata, fields = table.metadata(), pa.schema(table.schema().to_arrow())
    schema = TableSchema(
        pa.schema(layout.as_partition(each) if each.name in metadata.partition_columns else each for each in fields),
        by_id=metadata.configuration.get("delta.columnMapping.mode") == "id",
    )

    def place(uri: str) -> str:
        """The log has URIs, which are relative unless the table is a shallow clone."""
        uri = uri.removeprefix(table.table_uri.rstrip("/") + "/")
        if not re.match(r"\w+:/|/", uri):
            return f"{root}/{unquote(uri)}"
        return fs._strip_protocol(unquote(uri))

    actions = pa.table(table.get_add_actions())
    wanted = [name for name in ("path", "partition", "deletion_vector") if name in actions.column_names]
    added, deleted, files = actions.select(wanted).to_pylist(), {}, []
    if any(action.get("deletion_vector") for action in added):
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
            for uri, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                deleted[place(uri)] = pack_deleted(np.flatnonzero(~kept.values.to_numpy(zero_copy_only=False)))
    stored_names = {each.name: stored_name(each) for each in fields}
    for action in added:
        path = place(action["path"])
        if action.get("deletion_vector") and path not in deleted:
            raise UsageError(
                f"deltalake cannot read the deletion vector of {path}.", "Run REORG TABLE ... APPLY (PURGE) on it."
            )
        values = action.get("partition") or {}
        view = View(schema, values, deleted.get(path, b""))
        partition = values | {stored_names[key]: value for key, value in values.items()}
        files.append(DataFile(path.removeprefix(f"{root}/"), path, view, partition))
    opaque = {each.name: "variant" for each in table.schema().fields if "VariantType" in repr(each.type)}
    files.sort(key=lambda file: file.name)
    return Contents(url, files, Snapshot("delta", str(table.version())), schema, opaque)


def _s3_options(fs: Any, url: str) -> dict[str, str]:
    """deltalake has a client of its own. It gets the endpoint and the credentials with which the files are read."""
    with storage.reaching(url):
        client = fs.connect()
        credentials = client._get_credentials()
        keys = credentials and sync(fs.loop, credentials.get_frozen_credentials)
    options = {"aws_region": client.meta.region_name.replace("aws-global", "us-east-1")}
    if not re.search(r"\.amazonaws\.com(\.cn)?$", endpoint := client.meta.endpoint_url):
        options |= {"aws_endpoint_url": endpoint, "aws_allow_http": str(endpoint.startswith("http:")).lower()}
    else:
        with suppress(OSError, KeyError):  # Unlike s3fs, it follows no redirect to the bucket's region.
            options["aws_region"] = fs.call_s3("head_bucket", Bucket=fs.split_path(url)[0])["BucketRegion"]
    if not keys:
        return options | {"aws_skip_signature": "true"}
    options |= {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
    return options | ({"aws_session_token": keys.token} if keys.token else {})
