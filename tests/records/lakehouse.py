"""Delta and Iceberg tables, written by their own libraries, and the commits that only other engines make."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def iceberg_table(folder, schema, location=None, **properties):
    from pyiceberg.catalog.sql import SqlCatalog

    folder.mkdir(parents=True, exist_ok=True)
    catalog = SqlCatalog("test", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri(), **properties)
    catalog.create_namespace("shop")
    return catalog.create_table("shop.pubs", schema, location=location)


def delta_commit(folder, change):
    """`change` gets the newest action of each kind, and gives those of a new commit."""
    commits = sorted(Path(folder, "_delta_log").glob("*.json"))
    newest = {
        k: v for commit in commits for line in commit.read_text().splitlines() for k, v in json.loads(line).items()
    }
    Path(folder, f"_delta_log/{len(commits):020}.json").write_text("\n".join(map(json.dumps, change(newest))))


def delta_rename(folder, old, new):
    def change(newest):
        schema = newest["metaData"]["schemaString"].replace(f'"name":"{old}"', f'"name":"{new}"')
        return [{"metaData": newest["metaData"] | {"schemaString": schema}}]

    delta_commit(folder, change)


def delta_deletion_vector(folder, positions):
    """For the file that was added last, as Databricks deletes."""
    from pyroaring import BitMap64

    bitmap, path = struct.pack("<I", 1681511377) + BitMap64(positions).serialize(), Path(folder, "deleted.bin")
    path.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1, "sizeInBytes": len(bitmap)}
    vector["cardinality"] = len(positions)
    delta_commit(
        folder,
        lambda newest: [
            {"remove": {"path": newest["add"]["path"], "dataChange": True, "deletionTimestamp": 1}},
            {"add": newest["add"] | {"deletionVector": vector}},
        ],
    )


def iceberg_delete_file(table, positions, equality=False):
    """For the table's only data file, as Spark and Flink delete. pyiceberg itself rewrites the file."""
    from pyiceberg import manifest
    from pyiceberg.table.snapshots import Operation
    from pyiceberg.table.update.snapshot import _FastAppendFiles
    from pyiceberg.typedef import Record

    class Writer(manifest.ManifestWriterV2):
        def content(self):
            return manifest.ManifestContent.DELETES

    class Commit(_FastAppendFiles):
        def new_manifest_writer(self, spec):
            return Writer(spec, table.schema(), self.new_manifest_output(), self._snapshot_id, "null")

        def _manifests(self):
            with self.new_manifest_writer(table.spec()) as writer:
                status = manifest.ManifestEntryStatus.ADDED
                writer.add(
                    manifest.ManifestEntry.from_args(status=status, snapshot_id=self._snapshot_id, data_file=file)
                )
            return [writer.to_manifest_file(), *self._existing_manifests()]

    [task], path = table.scan().plan_files(), f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet"
    pq.write_table(pa.table({"file_path": [task.file.file_path] * len(positions), "pos": positions}), path)
    file = manifest.DataFile.from_args(
        content=manifest.DataFileContent(2 if equality else 1),
        file_path=path,
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=len(positions),
        file_size_in_bytes=1,
    )
    with table.transaction() as transaction:
        Commit(Operation.DELETE, transaction, table.io).commit()
