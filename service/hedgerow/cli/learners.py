"""`hedgerow learners`."""

import inspect
from typing import TYPE_CHECKING, Literal, get_args, get_origin

import click

from hedgerow.cli.output import say
from hedgerow.text import inert

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from hedgerow.catalog import Plugin


@click.command("learners")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the installed learners, or describe one.

    A learner is written NAME or NAME:key=value,key=value. Plugins that failed to load are named on stderr.
    """
    from hedgerow.catalog import discover

    catalog, page = discover(), click.HelpFormatter(max_width=110)
    if name is None:
        for plugin in catalog.learners.values():
            _outline(plugin, page)
        page.write_paragraph()
        page.write_text("`hedgerow learners NAME` explains the parameters, and those that all learners take.")
    else:
        known = name.partition(":")[0].strip()
        if known not in catalog.learners:
            catalog.create(known)  # Which refuses, and names the nearest.
        _describe(catalog.learners[known], page)
    click.echo(page.getvalue(), nl=False)
    for problem in catalog.problems:
        say(f"Warning: {problem}")


def _outline(plugin: "Plugin", page: click.HelpFormatter) -> None:
    with page.section(f"{plugin.learner.name} (package {plugin.package})"):
        page.write_text(_documentation(plugin).partition("\n\n")[0])
        page.write_dl([*_facts(plugin), ("parameters", ", ".join(_own_parameters(plugin)) or "none of its own")])


def _describe(plugin: "Plugin", page: click.HelpFormatter) -> None:
    fields, own = plugin.learner.model_fields, _own_parameters(plugin)
    with page.section(f"{plugin.learner.name} (package {plugin.package})"):
        page.write_text(_documentation(plugin))
        page.write_paragraph()
        page.write_dl(_facts(plugin))
    for heading, names in (
        ("Parameters", own),
        ("Parameters of every learner", [n for n in fields if n not in own]),
    ):
        if names:
            with page.section(heading):
                page.write_dl([_parameter(name, fields[name]) for name in names])


def _documentation(plugin: "Plugin") -> str:
    return inspect.cleandoc(plugin.learner.__doc__ or "It has no description.")


def _facts(plugin: "Plugin") -> list[tuple[str, str]]:
    guarantee = inert(plugin.learner.guarantee or "no proven bound")
    return [("feedback", ", ".join(plugin.learner.feedback)), ("guarantee", guarantee)]


def _own_parameters(plugin: "Plugin") -> list[str]:
    from hedgerow.sdk import Learner

    return [name for name in plugin.learner.model_fields if name not in Learner.model_fields]


def _parameter(name: str, field: "FieldInfo") -> tuple[str, str]:
    kinds = [field.annotation, *get_args(field.annotation)]
    choices = [str(choice) for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    text = (field.description or "") + (f" One of {', '.join(choices)}." if len(choices) > 1 else "")
    if field.is_required():
        return name, f"{text} Required."
    default = field.get_default(call_default_factory=True, validated_data={})
    shown = str(default).lower() if isinstance(default, bool) else default
    return name if default is None else f"{name}={shown}", text
