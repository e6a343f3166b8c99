"""How a job command gets its config. The flags come from the config's own fields, so each is declared once."""

import dataclasses
import difflib
import inspect
import tomllib
from collections.abc import Callable, Iterator
from typing import Annotated, Any, NamedTuple, Optional, TypeVar, get_args, get_origin, get_type_hints

from cyclopts import Parameter
from pydantic import ValidationError

from treeplan import storage
from treeplan.cli.flags import split_keys
from treeplan.contracts.job import Flags, Job
from treeplan.errors import UsageError

J = TypeVar("J", bound=Job)

_CONFIG_HELP = "A TOML file with any of these settings, and the finer ones. Flags and variables beat it."


class _Flag(NamedTuple):
    place: tuple[str, ...]
    """Its key in the file, after the name of its table if it has one."""
    kind: Any
    help: str


def job_command(contract: type[J]) -> Callable[[Callable[[J], Any]], Callable[..., Any]]:
    """Make a command out of a function that takes a job's config."""
    flags = {flag.place[-1]: flag for flag in _flags(contract)}

    def decorate(run: Callable[[J], Any]) -> Callable[..., Any]:
        def command(*, config: str | None = None, **given: Any) -> Any:
            return run(read_job(contract, config, given))

        parameters = [_parameter(name, flag.kind, flag.help) for name, flag in flags.items()]
        parameters.append(_parameter("config", str, _CONFIG_HELP))
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        command.__name__, command.__doc__ = run.__name__, run.__doc__
        return command

    return decorate


def read_job(contract: type[J], config: str | None, given: dict[str, Any]) -> J:
    """The file at `config`, overridden by the flags in `given`."""
    settings = _read_toml(config, given.get("date")) if config else {}
    flags = list(_flags(contract))
    for flag in flags:
        *tables, name = flag.place
        table = settings.setdefault(tables[0], {}) if tables else settings
        if given.get(name) is not None and isinstance(table, dict):
            is_words = isinstance(given[name], list) and name != "overrides"  # A file's name may have a comma.
            table[name] = split_keys(given[name]) if is_words else given[name]
    try:
        return contract.model_validate(settings)
    except ValidationError as error:
        raise _explain(error, contract, config, given) from None


def _flags(contract: type[Job]) -> Iterator[_Flag]:
    schema = contract.model_json_schema()
    own_first = sorted(contract.model_fields.items(), key=lambda item: item[0] in Job.model_fields)
    for name, field in own_first:
        table: Any = field.annotation
        if not (isinstance(table, type) and dataclasses.is_dataclass(table)):
            yield _Flag((name,), field.annotation, _help(schema["properties"][name]))
            continue
        kinds, described = get_type_hints(table), schema["$defs"][table.__name__]["properties"]
        for key in next((mark.only for mark in field.metadata if isinstance(mark, Flags)), kinds):
            yield _Flag((name, key), kinds[key], _help(described[key]))


def _help(schema: dict[str, Any]) -> str:
    default = schema.get("default")
    shown = "" if default is None or default is False or default == [] else f" [default: {default}]"
    return schema.get("description", "") + shown


def _parameter(name: str, kind: Any, help: str) -> inspect.Parameter:
    """Every flag defaults to None, which leaves the choice to the file."""
    if any(get_origin(option) is tuple for option in (kind, *get_args(kind))):
        kind = list[str]
    settings = Parameter(help=help, show_default=False, consume_multiple=kind == list[str])
    annotation = Annotated[Optional[kind], settings]  # noqa: UP045
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _read_toml(config: str, date: Any) -> dict[str, Any]:
    url = storage.expand(config, date)
    try:
        return tomllib.loads(storage.read_bytes(url).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{url} is not valid TOML: {error}.", "Correct it, and save it as UTF-8.") from None


def _explain(error: ValidationError, contract: type[Job], config: str | None, given: dict[str, Any]) -> UsageError:
    """The first fault, named as the user wrote it. A misspelt key comes first, since it explains a missing one."""
    unknown = ("extra_forbidden", "unexpected_keyword_argument")
    fault = min(error.errors(), key=lambda fault: fault["type"] not in unknown)
    if isinstance(cause := fault.get("ctx", {}).get("error"), UsageError):
        return cause
    place = [part for part in fault["loc"] if isinstance(part, str)]
    if not place:
        return UsageError(f"{fault['msg']}.", "Correct the flags or the config file.")
    key, flag = ".".join(place), "--" + place[-1].replace("_", "-")
    if fault["type"] == "missing":
        return UsageError(f"{flag} is missing.", f"Give the flag, or set {key} in a --config file.")
    if fault["type"] in unknown:
        return UsageError(f"{config} has the unknown setting {key}.", _suggest(contract, place[-1]))
    name = flag if given.get(place[-1]) is not None else f"{key} in {config}"
    fix = "Write it as KEY=VALUE, such as pool=train." if key == "node_label" else f"{fault['msg']}."
    return UsageError(f"{name} cannot be {fault['input']!r}.", fix)


def _suggest(contract: type[Job], key: str) -> str:
    spellings = {name: name for name in contract.model_fields}
    for name, field in contract.model_fields.items():
        if dataclasses.is_dataclass(field.annotation):
            spellings |= {inner.name: f"{inner.name} under [{name}]" for inner in dataclasses.fields(field.annotation)}
    close = difflib.get_close_matches(key, spellings, n=1)
    return f"Did you mean {spellings[close[0]]}?" if close else "Remove it. schemas/ lists every setting."
