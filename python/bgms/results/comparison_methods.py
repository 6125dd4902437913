"""A paragraph on a comparison, for the methods section of a paper."""

from typing import TYPE_CHECKING

from bgms.results import methods
from bgms.results.criteria import Criteria
from bgms.results.differences import group_name

if TYPE_CHECKING:
    from bgms.results.comparison import Comparison


def paragraph(fit: "Comparison", criteria: Criteria) -> str:
    """The model, the groups, the priors, the sampling, its convergence and the verdicts."""
    groups = zip(map(group_name, fit.groups), fit.group_sizes, strict=True)
    sizes = "; ".join(f"{name}, n = {rows}" for name, rows in groups)
    model = methods.model(fit, f" in each of {len(fit.groups)} groups ({sizes})")
    parts = model, methods.rows(fit), _priors(fit), methods.sampling(fit), _verdicts(fit, criteria)
    return " ".join(sentence for part in parts for sentence in part)


def _priors(fit: "Comparison") -> list[str]:
    settings, (first, *others) = fit.settings, map(group_name, fit.groups)
    contrasts = (
        f"a difference ({others[0]} less {first})"
        if len(others) == 1
        else f"{len(others)} orthonormal Helmert contrasts"
    )
    (slab, main_slab), baseline = fit._slabs, settings["interaction_prior"]
    thresholds = settings["threshold_prior"]
    whose = "each group's" if "pseudo-row" in thresholds else "the baseline"
    priors = [
        f"{methods.family_name(baseline)} on the baseline {methods.weights_of(baseline)}",
        f"{methods.family_name(thresholds)} on {whose} main effects",
        f"{methods.family_name(slab)} on the differences in {methods.weights_of(slab)}",
    ]
    if main_slab or fit._selects_main:
        priors.append(f"{methods.family_name(main_slab or slab)} on those in main effects")
    sentences = [
        f"Each parameter had a baseline, its unweighted mean over the groups, and {contrasts}.",
        f"The priors were {methods.joined(priors)}.",
    ]
    if methods.is_standardized(baseline) or methods.is_standardized(slab):
        sentences.append(methods.STANDARDIZED_WEIGHT)
    if fit._selects:
        main = "and so were each variable's" if fit._selects_main else "but not the"
        sentences.append(f"Each weight was tested for equality across groups, {main} main effects.")
        sentences.append(methods.graph_prior(settings["difference_prior"], "difference"))
    return sentences


def _verdicts(fit: "Comparison", criteria: Criteria) -> list[str]:
    if not fit._selects:
        return ["Every difference was estimated, and none was tested."]
    threshold = criteria.evidence_threshold
    sentences = [
        "The groups counted as different if the Bayes factor for a difference and, for a weight, "
        f"the posterior odds of its sign were at least {threshold:g}, and as equal if that Bayes "
        f"factor was at most 1/{threshold:g}. Any other difference in a standardised weight "
        f"counted as negligible if it was within ±{criteria.negligible_size:g} with 95% "
        "probability."
    ]
    tables = {"weights": fit.edges(**vars(criteria))}
    if fit._selects_main:
        tables["variables' main effects"] = fit.main_differences(threshold)
    for subject, table in tables.items():
        counts = table["verdict"].value_counts()
        small = f", {counts['negligible']} differed negligibly at most" * (subject == "weights")
        sentences.append(
            f"Of the {len(table)} {subject}, {counts['present']} differed, {counts['absent']} were "
            f"equal{small} and {counts['undecided']} were undecided."
        )
    sentences.append("These verdicts depend on the scale of the prior on the differences.")
    if fragile := sum(table["fragile"].sum() for table in tables.values()):
        sentences.append(f"Monte Carlo error could change {fragile} of them.")
    return sentences
