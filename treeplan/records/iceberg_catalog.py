"""An Iceberg table named as iceberg://CATALOG/NAMESPACE.TABLE, in a catalog that `pyiceberg` is configured for."""

import re
from typing import Any

from pyiceberg import exceptions
from pyiceberg.catalog import load_catalog
from pyiceberg.table import Table
from pyiceberg.utils.config import Config

from treeplan.errors import TreeplanError, UsageError, is_outage
from treeplan.records.contents import Contents
from treeplan.records.iceberg import StorageIO, read_snapshot, reason_of

_NAME = re.compile(r"iceberg://([^/]+)/([^/]+\.[^/.]+)")
_FIXED_PROPERTIES = {
    "py-io-impl": f"{StorageIO.__module__}.{StorageIO.__name__}",
    "init_catalog_tables": "false",  # A reader sets up no SQL catalog in a database that has none.
}
_BUSY = (exceptions.ServerError, exceptions.ServiceUnavailableError, exceptions.TooManyRequestsError)
_UNREACHED = re.compile(r"connection refused|could not connect|closed the connection|timed out|is locked", re.I)


def read_catalog_table(url: str) -> Contents:
    table = _load_table(url)
    return read_snapshot(table.metadata, table.metadata_location, StorageIO(table.io.properties))


def _load_table(url: str) -> Table:
    if not (match := _NAME.fullmatch(url)):
        raise UsageError(f"{url} is not the name of a table.", "Write it as iceberg://CATALOG/NAMESPACE.TABLE.")
    catalog, identifier = match.groups()
    try:
        return load_catalog(catalog, **(_properties(catalog) | _FIXED_PROPERTIES)).load_table(identifier)
    except (TreeplanError, MemoryError):
        raise
    except (exceptions.NoSuchTableError, exceptions.NoSuchNamespaceError):
        raise UsageError(
            f'The catalog "{catalog}" has no Iceberg table {identifier}.', "Check the namespace and the table's name."
        ) from None
    except Exception as error:  # Each kind of catalog raises the errors of its own client.
        cause = f'Cannot load {identifier} from the catalog "{catalog}": {reason_of(error)}.'
        if isinstance(error, _BUSY) or is_outage(error) or _UNREACHED.search(str(error)):
            raise TreeplanError(cause, "Check the catalog's service and the network, and run again.") from None
        if isinstance(error, exceptions.NotInstalledError):
            raise UsageError(cause, "Install that where the command runs.") from None
        raise UsageError(cause, "Check the catalog's settings and credentials.") from None


def _properties(catalog: str) -> dict[str, Any]:
    config = Config()
    if properties := config.get_catalog_config(catalog):
        return properties
    known = ", ".join(config.get_known_catalogs()) or "none"
    raise UsageError(
        f'pyiceberg has no catalog "{catalog}" (it has {known}).',
        f"Add it to ~/.pyiceberg.yaml, or set PYICEBERG_CATALOG__{catalog.upper().replace('-', '_')}__URI.",
    )
