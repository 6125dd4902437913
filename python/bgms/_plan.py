"""Hands a coded table and settings to the core."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

from bgms import _core
from bgms._arguments import choice, flag, real, whole
from bgms._progress import Watcher
from bgms._zratio import SHELF
from bgms.data import CodedTable, Variable

Settings = dict[str, Any]
Margin: TypeAlias = Literal["auto", "gaussian", "ranks"]


def sampler_settings(
    *,
    update_method: object,
    target_accept: object,
    nuts_max_depth: object,
    learn_mass_matrix: object,
    iter: object,
    warmup: object,
    chains: object,
    seed: object,
    zratio_gauge_sweeps: object = None,
) -> Settings:
    """The sampler's options as the core reads them. It fills in those that are None."""
    methods = "auto", "nuts", "adaptive-metropolis", "gibbs"
    settings: Settings = {
        "update_method": choice("update_method", update_method, *methods),
        "nuts_max_depth": whole("nuts_max_depth", nuts_max_depth, 1, 20),
        "learn_mass_matrix": flag("learn_mass_matrix", learn_mass_matrix),
        "chains": whole("chains", chains, 1, 1024),
    }
    if target_accept is not None:
        settings["target_accept"] = real("target_accept", target_accept)
    if iter is not None:
        settings["iter"] = whole("iter", iter, 1)
    if warmup is not None:
        settings["warmup"] = whole("warmup", warmup)
    if zratio_gauge_sweeps is not None:
        sweeps = whole("zratio_gauge_sweeps", zratio_gauge_sweeps, 0, 1000)
        settings["zratio_gauge_sweeps"] = sweeps
    if seed is not None:
        settings["seed"] = whole("seed", seed, most=2**64 - 1)
    return settings


def encode_margins(margins: object) -> object:
    """One margin for all columns, or some by name, as the core reads them."""
    if isinstance(margins, Mapping):
        return {
            str(name): choice("margins", own, *get_args(Margin)) for name, own in margins.items()
        }
    return choice("margins", margins, *get_args(Margin))


def make_plan(table: CodedTable, settings: str, watcher: Watcher) -> _core.Plan:
    """`settings` is a JSON pair: those of the model, and those of the sampler.

    The Z-ratio constants are built once and kept for the process.
    """
    columns = encode_columns(table.variables)
    plan = _core.Plan(columns, table.values, settings, SHELF.engines(), watcher)
    if (engine := plan.engine()) is not None:
        SHELF.keep(engine)
    return plan


def encode_columns(variables: Iterable[Variable]) -> str:
    """The names and the types, as the core reads them."""
    return json.dumps([(str(variable.name), _kind(variable)) for variable in variables])


def _kind(variable: Variable) -> object:
    if variable.kind == "continuous":
        return "continuous"
    return {"discrete": {"categories": len(variable.levels), "baseline": variable.baseline}}
