"""A paragraph on a comparison, for the methods section of a paper."""

from typing import TYPE_CHECKING

from bgms.results import methods
from bgms.results.differences import group_name

if TYPE_CHECKING:
    from bgms.results.comparison import Comparison


def paragraph(fit: "Comparison", threshold: float) -> str:
    """The model, the groups, the priors, the sampling, its convergence and the verdicts."""
    groups = zip(map(group_name, fit.groups), fit.group_sizes, strict=True)
    sizes = "; ".join(f"{name}, n = {rows}" for name, rows in groups)
    model = methods.model(fit, f" in each of {len(fit.groups)} groups ({sizes})")
    parts = model, methods.rows(fit), _priors(fit), methods.sampling(fit), _verdicts(fit, threshold)
    return " ".join(sentence for part in parts for sentence in part)


def _priors(fit: "Comparison") -> list[str]:
    settings, (first, *others) = fit.settings, map(group_name, fit.groups)
    contrasts = (
        f"a difference ({others[0]} less {first})"
        if len(others) == 1
        else f"{len(others)} orthonormal Helmert contrasts"
    )
    scale = settings["difference_scale"]
    slab, main_slab = (
        methods.family_name({settings["difference_family"]: {"scale": own}})
        for own in (scale, settings["main_difference_scale"] or scale)
    )
    priors = [
        f"{methods.family_name(settings['interaction_prior'])} on the baseline weights",
        f"{methods.family_name(settings['threshold_prior'])} on the baseline main effects",
        f"{slab} on the differences in weights",
        f"{main_slab} on those in main effects",
    ]
    sentences = [
        f"Each parameter had a baseline, its unweighted mean over the groups, and {contrasts}.",
        f"The priors were {methods.joined(priors)}.",
    ]
    if fit._selects:
        main = "and so were each variable's" if fit._selects_main else "but not the"
        sentences.append(f"Each weight was tested for equality across groups, {main} main effects.")
        sentences.append(methods.graph_prior(settings["difference_prior"], "difference"))
    return sentences


def _verdicts(fit: "Comparison", threshold: float) -> list[str]:
    if not fit._selects:
        return ["Every difference was estimated, and none was tested."]
    sentences = [
        f"The groups counted as different if the Bayes factor for a difference was at least "
        f"{threshold:g}, and as equal if it was at most 1/{threshold:g}."
    ]
    tables = {"weights": fit.edges(threshold)}
    if fit._selects_main:
        tables["variables' main effects"] = fit.main_differences(threshold)
    for subject, table in tables.items():
        counts = table["verdict"].value_counts()
        sentences.append(
            f"Of the {len(table)} {subject}, {counts['present']} differed, {counts['absent']} were "
            f"equal and {counts['undecided']} were undecided."
        )
    sentences.append("These verdicts depend on the scale of the prior on the differences.")
    if fragile := sum(table["fragile"].sum() for table in tables.values()):
        sentences.append(f"Monte Carlo error could change {fragile} of them.")
    return sentences
