"""The texts of the requests, as Jinja templates beside this file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("treeplan.teacher", "prompts"), undefined=StrictUndefined, trim_blocks=True
)


def prompt(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.txt").render(values)
