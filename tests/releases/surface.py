"""Everything that a user's program can name, as one line each. A later release may add lines, and lose none."""

import dataclasses
import inspect

import pyarrow as pa

import treeplan
from treeplan import errors
from treeplan.cli.app import build_app
from treeplan.contracts.output import output_schema
from treeplan.contracts.schemas import schemas


def public_surface():
    return sorted({*_python(), *_flags(build_app(), "treeplan"), *_keys(), *_columns(), *_exit_statuses()})


def _python():
    for name in treeplan.__all__:
        yield f"python {name}"
    methods = {f"Model.{name}": getattr(treeplan.Model, name) for name in dir(treeplan.Model) if name[0] != "_"}
    for name, function in {"load": treeplan.load, "TreeplanError": treeplan.TreeplanError.__init__, **methods}.items():
        for place, parameter in enumerate(
            inspect.signature(function).parameters.values() if callable(function) else ()
        ):
            where = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else place
            yield f"python {name} argument {where} {parameter.name}"
            if parameter.default is not parameter.empty:
                yield f"python {name} default {parameter.name}={parameter.default!r}"
    for place, field in enumerate(dataclasses.fields(treeplan.Row)):
        yield f"python Row field {place} {field.name}"
    [row] = treeplan.load("restaurants").describe([{"name": "Heron", "eatType": "pub"}])
    yield f"python Row.spans {' '.join(row.spans[0]._fields)}"
    yield f"python Row.tree {' '.join(row.tree[0]._fields)}"


def _flags(app, command):
    if app.default_command:
        for argument in app.assemble_argument_collection():
            place = "" if argument.index is None else f" at {argument.index}"
            yield from (f"flag {command} {name}{place}" for name in argument.parameter.name)
    for name in app:
        if not name.startswith("-"):
            yield from _flags(app[name], f"{command} {name}")


def _keys():
    for file, schema in schemas().items():
        yield from (f"key {file} {path}" for path in _paths(schema, schema.get("$defs", {}), ""))


def _paths(schema, definitions, path):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    yield from (f"{path} = {choice}" for choice in schema.get("enum", ()))
    for option in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _paths(option, definitions, path)
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}".lstrip(".")
        yield from _paths(inner, definitions, f"{path}.{name}".lstrip("."))


def _columns():
    return (f"column {place} {field.name} {field.type}" for place, field in enumerate(output_schema(pa.string())))


def _exit_statuses():
    kinds = errors.TreeplanError, errors.UsageError, errors.GuardError
    return (f"exit {kind.__name__} {kind.exit_status}" for kind in kinds)
