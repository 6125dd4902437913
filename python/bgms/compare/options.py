"""The keywords of `bgm_compare` for the priors of differences, and the crate's form of them."""

from collections.abc import Sequence

from bgms import _core
from bgms.arguments import positive
from bgms.data import Name, Strata
from bgms.errors import BgmsWarning, warn
from bgms.messages import Message, Option
from bgms.priors import Prior, by_pair, cauchy_prior, normal_prior
from bgms.settings import Settings, with_priors

COMPARING = with_priors(_core.comparison_defaults())
_MAKERS = {"normal": normal_prior, "cauchy": cauchy_prior}
_DEFAULT_SLAB = Prior(COMPARING["comparison"]["difference_slab"])


def to_model(options: Settings, grouping: Strata, names: Sequence[Name]) -> Settings:
    """The settings of the model, given the `options` that are not None."""
    model = dict(options)
    selects = model.pop("difference_selection")
    selects_main = model.pop("main_difference_selection")
    if selects_main and not selects:
        needs = Option("main_difference_selection"), " needs ", Option("difference_selection")
        raise ValueError(Message(*needs, ", without which nothing is tested."))
    slab = _slab(
        *(model.pop(f"difference_{key}", None) for key in ("family", "scale", "standardized"))
    )
    if slab.kind == "cauchy" and len(grouping.labels) > 2:
        warn(
            "With more than two groups, results under a Cauchy prior on unstandardised contrasts "
            "depend on the order of the groups. Under a normal or a standardised one they do not.",
            BgmsWarning,
        )
    main_slab = None
    if (scale := model.pop("main_difference_scale", None)) is not None:
        main_slab = _MAKERS[_main_family(slab)](positive("main_difference_scale", scale))
    prior = by_pair("difference_prior", model.pop("difference_prior"), names, diagonal=selects_main)
    comparison = {
        "groups": list(map(str, grouping.labels)),
        "membership": grouping.membership.tolist(),
        "difference_slab": slab,
        "main_difference_slab": main_slab,
        "main_difference_selection": selects_main,
    }
    return model | {"edge_selection": selects, "edge_prior": prior, "comparison": comparison}


def from_model(model: Settings) -> Settings:
    """The keywords that give these settings of a comparison's model."""
    comparison = with_priors(model["comparison"])
    slab, main_slab = comparison["difference_slab"], comparison["main_difference_slab"]
    # Only a default can be of another family than the one that a scale would be given.
    is_stated = main_slab is not None and main_slab.kind == _main_family(slab)
    return {
        "difference_selection": model["edge_selection"],
        "difference_prior": model["edge_prior"],
        "main_difference_selection": comparison["main_difference_selection"],
        "difference_family": slab.family,
        "difference_scale": slab.constants["scale"],
        "difference_standardized": slab.standardized,
        "main_difference_scale": main_slab.constants["scale"] if is_stated else None,
    }


def _slab(family: str | None, scale: float | None, standardized: bool | None) -> Prior:
    """A family or a scale that is given is on the weights themselves, unless said otherwise."""
    if standardized is None:
        standardized = family is None and scale is None
    usual = _DEFAULT_SLAB if standardized else normal_prior()
    scale = positive("difference_scale", usual.constants["scale"] if scale is None else scale)
    return _MAKERS[family or usual.family](scale, standardized=standardized)


def _main_family(slab: Prior) -> str:
    return "normal" if slab.standardized else slab.family
