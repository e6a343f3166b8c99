"""One Parquet file of the output: written whole, and trusted only after it has been read back."""

import re
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treeplan import storage
from treeplan.contracts.manifest import OutputFile
from treeplan.contracts.output import output_schema
from treeplan.pipelines.nightly.fingerprints import Fingerprints, from_text

RUN_ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
PART_NAME = re.compile(rf"(?P<kind>carried|generated)-{RUN_ID}-(?P<first>\w+)\.parquet")
MOST_ISSUES = 100
"""An issue may name any key, so only the commonest are counted."""
_DEVICE = b"treeplan.device"


@dataclass(frozen=True)
class Part:
    """What a whole file holds."""

    file: OutputFile
    statuses: Counter[str]
    issues: Counter[str]
    device: str = ""
    """What described its rows, if the file says so."""

    @property
    def is_carried(self) -> bool:
        return self.file.name.startswith("carried")


def part_name(table: pa.Table, run_id: str, *, carried: bool) -> str:
    """Named after its first row, so that a task that Ray retries replaces its own file."""
    first = table["fingerprint"][0].as_py() if len(table) else "empty"
    return f"{'carried' if carried else 'generated'}-{run_id}-{first}.parquet"


def renamed(name: str, run_id: str) -> str:
    """The name that another run would have given this part."""
    return PART_NAME.sub(rf"\g<kind>-{run_id}-\g<first>.parquet", name)


def encode(table: pa.Table, device: str = "") -> bytes:
    """The device goes in the footer, where the run that resumes this one finds it."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_page_checksum=True) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_DEVICE: device})
    return sink.getvalue().to_pybytes()


def decode(content: bytes) -> tuple[pa.Table, Fingerprints] | None:
    """The rows and their fingerprints, or None if the file is torn or is not a part."""
    try:
        table = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read(use_threads=False)
        is_part = table.schema in (output_schema(pa.string()), output_schema(pa.int64()))
        return (table, from_text(table["fingerprint"])) if is_part else None
    except (pa.ArrowException, OSError, ValueError):
        return None


def examine(url: str, schema: pa.Schema) -> tuple[Part, Fingerprints] | None:
    """None if the file is gone or torn, or has another type of id."""
    if not storage.exists(url):
        return None
    content = storage.read_bytes(url)
    if not (decoded := decode(content)):
        return None
    table, fingerprints = decoded
    if table.schema != schema:
        return None
    file = OutputFile(name=url.rpartition("/")[2], size=len(content), rows=len(table))
    issues = Counter(dict(_count(pc.list_flatten(table["issues"])).most_common(MOST_ISSUES)))
    device = (pq.read_metadata(pa.BufferReader(content)).metadata or {}).get(_DEVICE, b"").decode(errors="replace")
    return Part(file, _count(table["status"]), issues, device), fingerprints


def _count(column: pa.ChunkedArray) -> Counter[str]:
    return Counter({entry["values"]: entry["counts"] for entry in pc.value_counts(column).to_pylist()})
