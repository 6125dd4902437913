"""Format 3: a record of named arrays and complete settings, and a checkpoint for bgms alone."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from io import IOBase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bgms import _core, interrupts
from bgms.data import CodedTable, Design, Entry, Strata, Variable
from bgms.posterior import Posterior, RowCounts, Schema
from bgms.posterior.codebook import shareable
from bgms.progress import Watcher
from bgms.results import draws
from bgms.results.design import design_effect
from bgms.settings import SAMPLER, Settings
from bgms.storage.resumption import decrypt
from bgms.terminal import escape_controls

if TYPE_CHECKING:
    import xarray as xr

ENCRYPTED = "encrypted_checkpoint"
_REFERENCE_SCALES = ("centre", "sd", "conditional_sd")
# Dense draws pass through memory this many values at a time.
_CHUNK = 4_000_000
# Stands for a dict whose keys JSON would turn into text.
_PAIRS = "__pairs__"
# The coordinates that name the two ends of unordered pairs, and of ordered ones.
_ENDS = {False: ("a", "b"), True: ("source", "target")}
# The name and the dimensions of each array of a design.
_DESIGN = {
    "values": ("coded_covariates", ("row", "covariate")),
    "weights": ("weight", ("row",)),
    "clusters": ("cluster", ("row",)),
}


def write(posterior: Posterior, file: IOBase, encrypted: bytes | None) -> None:
    import h5netcdf

    schema, options = posterior.schema, posterior.options
    packed = {name: {"zlib": True, "complevel": 1} for name in ("checkpoint", "coded_data")}
    dataset = _all_but_draws(posterior)
    if encrypted is not None:
        dataset[ENCRYPTED] = "encrypted_byte", np.frombuffer(encrypted, np.uint8)
    dataset.to_netcdf(
        file, engine="h5netcdf", encoding={k: packed[k] for k in packed if k in dataset}
    )
    step = _step(schema, options["chains"], options["iter"])
    with h5netcdf.File(file, "a") as record:
        for name, numbers in (schema.blocks | schema.families).items():
            dimensions = ["chain", "draw", *(index.name for index in schema.indexes(name))]
            kind, chunks = "i1" if name in schema.families else "f8", (1, step, *numbers.shape)
            array = record.create_variable(
                name, dimensions, kind, chunks=chunks, compression="gzip", compression_opts=1
            )
            for part in _parts(options["iter"], step):
                array[:, part] = posterior.values(name, draws=part, as_sampled=True)


def _all_but_draws(posterior: Posterior) -> "xr.Dataset":
    schema, data = posterior.schema, posterior.data
    model, sampler = posterior.core.plan().settings()
    arrays: dict[str, Any] = {
        "missing": ("variable", np.array(data.missing, np.int64)),
        "checkpoint": ("checkpoint_byte", np.frombuffer(posterior.core.checkpoint(), np.uint8)),
    }
    for name in _core.hyperparameter_draws(posterior.core):
        arrays[name] = draws.draws(posterior, name).variable
    if reference_scales := model.pop("reference_scales", None):
        for key in _REFERENCE_SCALES:
            arrays[f"prior_{key}"] = "variable", [scale[key] for scale in reference_scales]
    for setting in _stratified(model):
        del setting["membership"]
    if posterior.withheld is None:
        arrays["coded_data"] = ("row", "variable"), data.values
        arrays["kept"] = "given_row", data.kept.astype(np.int8)
        arrays |= _stored_index(data.index)
        arrays |= {"group": ("row", data.strata.membership.astype(np.int64))} if data.strata else {}
        for key, array in data.design.arrays.items():
            arrays[_DESIGN[key][0]] = _DESIGN[key][1], array
    if len(inflation := np.array(posterior.core.plan().variance_inflation())):
        for name, slots in schema.blocks.items():
            dimensions = [index.name for index in schema.indexes(name)]
            arrays[f"{name}_widening"] = dimensions, inflation[slots]
    for family in schema.families:
        evidence, dimension = posterior.evidence(family), schema.indexes(family)[0].name
        for name in ("inclusion_probability", "log_bf"):
            arrays[family.replace("indicator", name)] = dimension, evidence[name].to_numpy(float)
    indexes = [index for name in schema.blocks for index in schema.indexes(name)]
    coords = {str(axis.name): (str(axis.name), _text(axis)) for axis in [*indexes, posterior.names]}
    for pairs in {network.pairs for network in posterior.networks.values()}:
        ends = zip(_ENDS[pairs.ordered], pairs.ends.values(), strict=True)
        coords |= {end: (pairs.dimension, _text(names)) for end, names in ends}
    own_arrays, own_description = posterior.own_record()
    design = asdict(data.design.rows(slice(0))) | {"arrays": list(data.design.arrays)}
    described = {
        "settings": _keyed(posterior.settings),
        "model": model,
        "sampler": sampler,
        "variables": [asdict(variable) for variable in data.variables],
        "codebook": [{"name": name, **asdict(entry)} for name, entry in shareable(data).items()],
        "groups": data.strata.labels if data.strata else (),
        "rows": asdict(posterior.counts),
        "design": {key: value for key, value in design.items() if key not in _DESIGN},
        **({"study": own_description} if own_description else {}),
    }
    dataset = draws.sample_stats(posterior).assign(arrays | own_arrays).assign_coords(coords)
    attributes = {
        "format_version": 3,
        "model_kind": posterior.KIND,
        "bgms_version": _core.VERSION,
        "seed": str(sampler["seed"]),
        "design_effect": design_effect(posterior),
    }
    return dataset.assign_attrs(
        attributes | {name: json.dumps(value) for name, value in described.items()}
    )


def read(
    dataset: "xr.Dataset", kind: type[Posterior] = Posterior, rows: CodedTable | None = None
) -> Posterior:
    model, sampler = _attribute(dataset, "model"), _attribute(dataset, "sampler")
    if lacking := (kind.DEFAULTS.keys() - model.keys()) | (SAMPLER.keys() - sampler.keys()):
        raise ValueError(f"its settings lack {', '.join(sorted(lacking))}")
    # Some versions of h5netcdf would make up the draws that are lacking, as NaN.
    if dataset.sizes["draw"] < sampler["iter"]:
        raise ValueError("it has fewer draws than its settings state")
    if "prior_centre" in dataset:
        columns = {key: dataset[f"prior_{key}"].to_numpy() for key in _REFERENCE_SCALES}
        model["reference_scales"] = pd.DataFrame(columns).to_dict("records")
    described = _attribute(dataset, "study") if "study" in dataset.attrs else {}
    data = kind.recorded_table(_table(dataset), dataset, described)
    withheld = None if "coded_data" in dataset else RowCounts(**_attribute(dataset, "rows"))
    checkpoint = dataset["checkpoint"].to_numpy().tobytes()
    if rows is not None and (state := decrypt(dataset[ENCRYPTED].to_numpy().tobytes(), rows)):
        # The rows come as codes, so the labels of the file stay, for the caller to check.
        data, withheld, checkpoint = replace(rows, variables=data.variables), None, state
    for setting in _stratified(model):
        setting["membership"] = data.strata.membership.tolist() if data.strata else []
    restoration = kind.restoration(data, model, sampler, checkpoint)
    schema = Schema(restoration.plan(), data.variables)
    for part in _parts(sampler["iter"], _step(schema, sampler["chains"], sampler["iter"])):
        values, graphs = (
            _gathered(dataset, arrays, part) for arrays in (schema.blocks, schema.families)
        )
        for chain in range(sampler["chains"]):
            restoration.append(chain, values[chain], graphs[chain] != 0)
    return kind(restoration.finish(Watcher()), data, _attribute(dataset, "settings"), withheld)


def _attribute(dataset: "xr.Dataset", name: str) -> Any:
    return json.loads(dataset.attrs[name], object_hook=lambda raw: dict(raw.get(_PAIRS, raw)))


def _stratified(model: Settings) -> list[Settings]:
    """The settings that have strata. The record keeps their `membership` with the rows."""
    return [value for value in model.values() if isinstance(value, dict) and "groups" in value]


def _variables(described: list[dict[str, Any]]) -> tuple[Variable, ...]:
    return tuple(replace(Variable(**entry), levels=tuple(entry["levels"])) for entry in described)


def _table(dataset: "xr.Dataset") -> CodedTable:
    def array(name: str, *width: int) -> NDArray[Any]:
        return dataset[name].to_numpy() if "coded_data" in dataset else np.empty((0, *width))

    design, groups = _attribute(dataset, "design"), _attribute(dataset, "groups")
    variables = _variables(_attribute(dataset, "variables"))
    design["covariates"] = _variables(design["covariates"])
    for key in design.pop("arrays"):
        design[key] = array(_DESIGN[key][0], *[len(design["covariates"])] * (key == "values"))
    index = pd.Index(dataset["index"].to_numpy()) if "index" in dataset else None
    values, kept = array("coded_data", len(variables)), array("kept").astype(bool)
    missing = tuple(dataset["missing"].to_numpy().tolist())
    strata = Strata(tuple(groups), array("group").astype(np.intp)) if groups else None
    rows = _attribute(dataset, "codebook") if "codebook" in dataset.attrs else []
    book = {row.pop("name"): _entry(row) for row in rows}
    return CodedTable(variables, values, kept, missing, index, Design(**design), strata, book)


def _entry(cells: dict[str, Any]) -> Entry:
    entry = Entry(**cells)
    return replace(entry, levels=tuple(entry.levels), missing_values=tuple(entry.missing_values))


def _gathered(
    dataset: "xr.Dataset", arrays: dict[str, NDArray[np.intp]], part: slice
) -> NDArray[np.float64]:
    """Some draws of blocks or of families, as chain × draw × slot or indicator."""
    width = sum(numbers.size for numbers in arrays.values())
    gathered = np.empty((dataset.sizes["chain"], part.stop - part.start, width))
    for name, numbers in arrays.items():
        gathered[..., numbers] = dataset[name].variable[:, part].to_numpy()
    return gathered


def _step(schema: Schema, chains: int, length: int) -> int:
    slots = sum(numbers.size for numbers in schema.blocks.values())
    return min(max(_CHUNK // (chains * slots), 1), length)


def _parts(length: int, step: int) -> Iterator[slice]:
    """The draws in parts, between which Ctrl-C or a cancellation takes effect."""
    for start in range(0, length, step):
        interrupts.deliver()
        Watcher().check()
        yield slice(start, min(start + step, length))


def _text(labels: Iterable[object]) -> NDArray[np.object_]:
    """Labels for other programs. netCDF text holds no null character."""
    return np.array([escape_controls(str(label)) for label in labels], object)


def _keyed(value: object) -> object:
    if not isinstance(value, dict):
        return value
    entries = [(key, _keyed(entry)) for key, entry in value.items()]
    is_plain = all(isinstance(key, str) and key != _PAIRS for key in value)
    return dict(entries) if is_plain else {_PAIRS: entries}


def _stored_index(index: pd.Index | None) -> dict[str, Any]:
    """Numbers stay numbers, and any other label becomes text."""
    if index is None:
        return {}
    labels = index.to_numpy()
    if labels.dtype.kind not in "iuf":
        labels = np.array([str(label).replace("\0", r"\x00") for label in index], object)
    return {"index": ("given_row", labels)}
