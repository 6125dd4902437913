"""Hands a coded table and settings to the core, with the constants that this process has kept."""

import threading
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bgms import _core
from bgms.data import CodedTable, Variable
from bgms.progress import Watcher
from bgms.settings import Settings


class EngineCache:
    """The Z-ratio engines that were used last. Each engine's table can grow to a few megabytes."""

    _MOST = 16

    def __init__(self) -> None:
        self._by_recipe: dict[str, _core.Engine] = {}
        self._lock = threading.Lock()

    def engines(self) -> list[_core.Engine]:
        return list(self._by_recipe.values())

    def keep(self, engine: _core.Engine) -> None:
        recipe = repr(engine.recipe())
        with self._lock:
            self._by_recipe.pop(recipe, None)
            self._by_recipe[recipe] = engine
            if len(self._by_recipe) > self._MOST:
                del self._by_recipe[next(iter(self._by_recipe))]


ENGINE_CACHE = EngineCache()


def make_plan(table: CodedTable, model: Settings, sampler: Settings) -> _core.Plan:
    return with_engines(partial(_core.Plan, *for_core(table), model, sampler))


def with_engines(make: Callable[[list[_core.Engine], Watcher], _core.Plan]) -> _core.Plan:
    """Make a plan from the engines that are kept, and keep the one that it has."""
    watcher = Watcher()
    watcher.announce("planning")
    plan = make(ENGINE_CACHE.engines(), watcher)
    if (engine := plan.engine()) is not None:
        ENGINE_CACHE.keep(engine)
    return plan


def for_core(table: CodedTable) -> tuple[list[tuple[str, object]], NDArray[np.float64], Settings]:
    """The kinds, the values and the design."""
    return kinds(table.variables), table.values, table.design.for_core()


def kinds(variables: Iterable[Variable]) -> list[tuple[str, object]]:
    """The names and the types, as the core reads them."""
    return [(str(variable.name), _kind(variable)) for variable in variables]


def _kind(variable: Variable) -> object:
    if variable.kind == "continuous":
        return "continuous"
    scale = {"categories": len(variable.levels), "baseline": variable.baseline}
    return {"discrete": scale | {"is_unordered": variable.kind == "unordered"}}
