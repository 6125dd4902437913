"""A paragraph on a comparison, for the methods section of a paper."""

from bgms.compare.grouping import group_name
from bgms.compare.posterior import MAIN, ComparisonPosterior
from bgms.results import methods, references
from bgms.settings import Criteria, with_priors


def paragraph(posterior: ComparisonPosterior, criteria: Criteria) -> str:
    """The model, the groups, the priors, the sampling, its convergence and the verdicts."""
    groups = zip(map(group_name, posterior.groups), posterior.counts.by_group, strict=True)
    sizes = "; ".join(f"{name}, n = {rows}" for name, rows in groups)
    model = methods.model(posterior, f" in each of {len(posterior.groups)} groups ({sizes})")
    weights = ", and weights were per their conditional sd there"
    sentences = [model, *_source(posterior), methods.pseudolikelihood(posterior)]
    sentences += methods.scaling(posterior, weights)
    sentences += [*methods.rows(posterior), *_priors(posterior), *methods.sampling(posterior)]
    return " ".join(sentences + _verdicts(posterior, criteria))


def _source(posterior: ComparisonPosterior) -> list[str]:
    """Which column held the groups, since a label such as 1 does not tell."""
    if (column := posterior.asked.get("group")) is None or posterior.is_by_row("group"):
        return []
    return [f"The groups were those of the column “{column}”."]


def _priors(posterior: ComparisonPosterior) -> list[str]:
    settings, (first, *others) = posterior.options, map(group_name, posterior.groups)
    contrasts = (
        f"a difference ({others[0]} less {first})"
        if len(others) == 1
        else f"{len(others)} orthonormal Helmert contrasts"
    )
    baseline, thresholds = settings["interaction_prior"], settings["threshold_prior"]
    slab, main_slab = posterior.slab, with_priors(settings["comparison"])["main_difference_slab"]
    whose = "each group's" if "pseudo-row" in thresholds else "the baseline"
    priors = [
        f"{methods.family_name(baseline)} on the baseline {methods.weights_of(baseline)}",
        f"{methods.family_name(slab)} on the differences in {methods.weights_of(slab)}",
    ]
    if "main" in posterior.schema.blocks:
        priors.insert(1, f"{methods.family_name(thresholds)} on {whose} main effects")
    if "log_sd" in posterior.schema.blocks:
        priors.append("Normal(0, scale 3) on the baselines and contrasts of log conditional sds")
        priors += methods.CONDITIONAL_PRIORS[:1] * (not posterior.network.signed.all())
    if "main" in posterior.schema.blocks and (main_slab or posterior.tests_main_effects):
        priors.append(f"{methods.family_name(main_slab or slab)} on those in main effects")
    sentences = [
        f"Each parameter had a baseline, its unweighted mean over the groups, and {contrasts}.",
        f"The priors were {methods.joined(priors)}.",
    ]
    has_prior = baseline.standardized or slab.standardized
    sentences += methods.standardized_weights(posterior, has_prior=has_prior)
    if posterior.selects:
        main = ", and so were each variable's main effects" * posterior.tests_main_effects
        source = references.cite(references.DIFFERENCES)
        sentences.append(f"Each weight was tested for equality across groups{main} {source}.")
        sentences.append(methods.graph_prior(settings["edge_prior"], "difference"))
    return sentences


def _verdicts(posterior: ComparisonPosterior, criteria: Criteria) -> list[str]:
    if not posterior.selects:
        return ["Every difference was estimated, and none was tested."]
    threshold = criteria.evidence_threshold
    sentences = [
        "The groups counted as different if the Bayes factor for a difference and, for a weight, "
        f"the posterior odds of its sign were at least {threshold:g}.",
        *methods.without_sign(posterior),
        methods.small_enough(criteria, "Any other difference in a weight", "equal"),
    ]
    tables = {"weights": posterior.network.evidence(criteria)}
    if posterior.tests_main_effects:
        sentences.append("Main effects counted as equal by that Bayes factor alone.")
        tables["variables' main effects"] = posterior.evidence(MAIN, criteria)
    for subject, table in tables.items():
        counts = table["verdict"].value_counts()
        small = f", {counts['negligible']} had a negligible difference" * (subject == "weights")
        sentences.append(
            f"Of the {table['log_bf'].count()} {subject}, {counts['present']} were different, "
            f"{counts['absent']} were equal{small} and {counts['undecided']} were undecided."
        )
    sentences.append("These verdicts depend on the scale of the prior on the differences.")
    if fragile := sum(table["fragile"].sum() for table in tables.values()):
        sentences.append(f"Monte Carlo error could change {fragile} of them.")
    return sentences
