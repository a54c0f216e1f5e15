"""Learners, found through the `hedgerow` entry-point group, and made from specs such as `hedge:eta=0.1`."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

import pluggy
from pydantic import ValidationError

from hedgerow.errors import UsageError
from hedgerow.sdk import Learner, hook


class Plugin(NamedTuple):
    learner: type[Learner]
    package: str


@dataclass
class Catalog:
    learners: dict[str, Plugin] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def create(self, spec: str) -> Learner:
        name, _, listing = (part.strip() for part in spec.partition(":"))
        if name not in self.learners:
            known = f"the learners are {', '.join(self.learners)}"
            raise UsageError("; ".join([f"no learner {name!r}{_hint(name, self.learners)}", known, *self.problems]))
        learner = self.learners[name].learner
        parameters: dict[str, str | list[str]] = {}
        for pair in filter(None, listing.split(",")):
            key, equals, value = (part.strip() for part in pair.partition("="))
            if not equals or key in parameters:
                raise UsageError(f"learner {spec!r}: write each parameter once, as key=value, not {pair!r}")
            if key not in learner.model_fields:
                hint = _hint(key, learner.model_fields)
                raise UsageError(f"{name} has no parameter {key!r}{hint}; see `hedgerow learners {name}`")
            parameters[key] = value.split("/") if "/" in value else value
        try:
            return learner.model_validate(parameters)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")])
            raise UsageError(f"learner {spec!r}: {reason}") from None
        except Exception as error:
            raise UsageError(f"learner {spec!r} raised {error!r}") from error

    def taking(self, kind: str) -> list[str]:
        return [name for name, plugin in self.learners.items() if kind in plugin.learner.feedback]


@cache
def discover() -> Catalog:
    """Every installed learner. A plugin that fails to load or takes another's name is left out, and reported."""
    catalog = Catalog()
    claims: dict[str, dict[type[Learner], str]] = defaultdict(dict)
    for entry in entry_points(group="hedgerow"):
        package = entry.dist.name if entry.dist else entry.module
        try:
            for learner in _load(entry):
                claims[learner.name][learner] = package
        except (Exception, SystemExit) as error:
            catalog.problems.append(f"plugin {entry.name} of {package} failed to load: {error!r}")
    for name, claimants in sorted(claims.items()):
        plugins = [Plugin(*claim) for claim in claimants.items()]
        # Installing a package must not change, or take away, a learner that Hedgerow ships.
        rightful = [plugin for plugin in plugins if plugin.package == "hedgerow"] or plugins
        if len(rightful) == 1:
            catalog.learners[name] = rightful[0]
        if len(plugins) > 1:
            packages = " and ".join(sorted(plugin.package for plugin in plugins))
            outcome = "the built-in one is used" if len(rightful) == 1 else "uninstall one"
            catalog.problems.append(f"{packages} both provide a learner named {name}: {outcome}")
    return catalog


def _load(entry: EntryPoint) -> list[type[Learner]]:
    # A manager a plugin: pluggy's own loader and hook calls stop at the first that fails.
    manager = pluggy.PluginManager("hedgerow")
    manager.add_hookspecs(hook)
    manager.register(entry.load())
    learners = [learner for offered in manager.hook.hedgerow_learners() for learner in offered]
    if not learners:
        raise TypeError("it offers no learner through a `hedgerow_learners` hook")
    for learner in learners:
        if not (
            issubclass(learner, Learner)
            and learner.name
            and callable(learner.step)
            and set(learner.feedback) <= {"losses", "forecasts", "bandit"}
        ):
            raise TypeError(f"{learner} is not a Learner with a name, a step and known kinds of feedback")
    return learners


def _hint(word: str, known: Iterable[str]) -> str:
    return "".join(f" (did you mean {match}?)" for match in difflib.get_close_matches(word, known, 1))
