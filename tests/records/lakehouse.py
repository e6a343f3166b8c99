"""Delta and Iceberg tables, written by their own libraries, and the commits that only other engines make."""

import json
import struct
import uuid
import zlib
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq


def iceberg_table(folder, schema, location=None, **properties):
    from pyiceberg.catalog.sql import SqlCatalog

    folder.mkdir(parents=True, exist_ok=True)
    catalog = SqlCatalog("test", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder.as_uri(), **properties)
    catalog.create_namespace("shop")
    return catalog.create_table("shop.pubs", schema, location=location)


def configure_catalog(monkeypatch, table):
    """Make a table's catalog known as users do, and give the table's name as an input."""
    monkeypatch.setenv("PYICEBERG_CATALOG__TEST__URI", table.catalog.properties["uri"])
    return "iceberg://test/shop.pubs"


def delta_commit(folder, change):
    """`change` gets the newest action of each kind, and gives those of a new commit."""
    commits = sorted(Path(folder, "_delta_log").glob("*.json"))
    newest = {
        k: v for commit in commits for line in commit.read_text().splitlines() for k, v in json.loads(line).items()
    }
    Path(folder, f"_delta_log/{len(commits):020}.json").write_text("\n".join(map(json.dumps, change(newest))))


def delta_features(folder, *features):
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features}
    protocol["writerFeatures"] = [*features, "inCommitTimestamp"]
    delta_commit(
        folder,
        lambda newest: [
            {"commitInfo": {"timestamp": 1, "inCommitTimestamp": 1}},
            {"protocol": protocol},
            {"metaData": newest["metaData"] | {"configuration": {"delta.enableInCommitTimestamps": "true"}}},
        ],
    )


def delta_move(folder, to):
    """Put the file that was added last in another folder, as another writer would have."""

    def change(newest):
        old = newest["add"]["path"]
        new = f"{to}/{Path(old).name}"
        Path(folder, to).mkdir(exist_ok=True)
        Path(folder, unquote(old)).rename(Path(folder, new))
        return [{"remove": {"path": old, "dataChange": False}}, {"add": newest["add"] | {"path": quote(new, "/=")}}]

    delta_commit(folder, change)


def delta_rename(folder, old, new):
    def change(newest):
        schema = newest["metaData"]["schemaString"].replace(f'"name":"{old}"', f'"name":"{new}"')
        return [{"metaData": newest["metaData"] | {"schemaString": schema}}]

    delta_commit(folder, change)


def delta_deletion_vector(folder, positions):
    """For the file that was added last, as Databricks deletes."""
    from pyroaring import BitMap64

    bitmap = struct.pack("<I", 1681511377) + BitMap64(positions).serialize()
    path = Path(folder, f"deletion_vector_{uuid.UUID(int=0)}.bin")
    path.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    # "u" names the file by its UUID, in Z85.
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": len(bitmap)}
    vector["cardinality"] = len(positions)
    delta_commit(
        folder,
        lambda newest: [
            {"remove": {"path": newest["add"]["path"], "dataChange": True, "deletionTimestamp": 1}},
            {"add": newest["add"] | {"deletionVector": vector}},
        ],
    )
    return path


def iceberg_failed_commit(table, rows):
    """A writer that dies after it has written its metadata file, before it has told the catalog."""
    committed = table.metadata_location
    table.append(rows)
    table.catalog.drop_table(table.name())
    return table.catalog.register_table(table.name(), committed)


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
