"""A paragraph for the methods section of a paper."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bgms.posterior import Posterior
from bgms.priors import Prior
from bgms.results import design, edges, references
from bgms.results.continuous import censored, margins
from bgms.results.draws import zratio_counters
from bgms.results.graphs import false_edges
from bgms.results.references import cite
from bgms.results.text import METHODS, exact_line, in_prose, within_strata
from bgms.settings import Criteria

_NAMES_LISTED = 12
_BLOCKS = (
    "An unordered variable entered through orthonormal contrasts, and each of its edges was a "
    "block of weights with one indicator and a spherical prior, so that the order of its levels "
    "had no effect. Such an edge has no sign. Its size is the root of the sum of the pair's "
    "squared partial canonical correlations."
)
_RARE_LEVELS = (
    "To protect their answers, levels with fewer than five people were given the mean scores of "
    "the other levels, and so had no weights of their own."
)
# The priors of a continuous variable that is fitted by its conditional, in a model of one group.
CONDITIONAL_PRIORS = (
    "Normal(0, scale 2) on the standardised means of continuous variables",
    "Normal(0, scale 3) on their log conditional sds",
)
_COMBINATIONS = {
    "hierarchical": "The prior of the precision matrix was normalised for each graph, so that the "
    "graph kept this prior.",
    "joint": "This prior was normalised jointly with that of the precision matrix, and Bayes "
    "factors divide by the prior odds that result.",
}


def paragraph(posterior: Posterior, criteria: Criteria) -> str:
    """The model, the rows, the priors, the sampling, its convergence and the verdicts."""
    sentences = [model(posterior), *_likelihood(posterior), *scaling(posterior), *rows(posterior)]
    sentences += [*_priors(posterior), *sampling(posterior), *verdicts(posterior, criteria)]
    return " ".join(sentences)


def _count_continuous(posterior: Posterior) -> tuple[int, int]:
    """The numbers of continuous and of discrete variables."""
    continuous = sum(variable.kind == "continuous" for variable in posterior.variables)
    return continuous, len(posterior.variables) - continuous


def model(posterior: Posterior, where: str = "") -> str:
    continuous, discrete = _count_continuous(posterior)
    is_mixed = bool(continuous and discrete) or not posterior.network.signed.all()
    if is_mixed:
        name = "a mixed Markov random field"
    else:
        name = "an ordinal Markov random field" if discrete else "a Gaussian graphical model"
    source = "" if continuous or is_mixed else f" {cite(references.ORDINAL)}"
    blocks = f" {_BLOCKS}" + f" {_RARE_LEVELS}" * ("rare_levels" in posterior.options)
    return (
        f"We fitted {name}{source} to {variables(posterior)}{where} with "
        f"{references.SOFTWARE.label}, which builds on the models of the R package bgms "
        f"{cite(references.R_PACKAGE)}."
    ) + blocks * (not posterior.network.signed.all())


def variables(posterior: Posterior) -> str:
    """A phrase such as "5 ordinal variables" or "5 variables (3 ordinal and 2 binary)"."""
    types = Counter(v.type.replace("blume-capel", "Blume-Capel") for v in posterior.variables)
    counts = joined([f"{count} {kind}" for kind, count in types.items()])
    return f"{types.total()} variables ({counts})" if len(types) > 1 else f"{counts} variables"


def _likelihood(posterior: Posterior) -> list[str]:
    if exact := exact_line(posterior):
        return [f"{exact}."]
    if not posterior.network.signed.all():
        return [pseudolikelihood(posterior)]
    continuous, discrete = _count_continuous(posterior)
    part = " of the discrete variables" * bool(continuous)
    return [pseudolikelihood(posterior, part)] * (discrete > 1)


def pseudolikelihood(posterior: Posterior, part: str = "") -> str:
    weight = posterior.options["pseudolikelihood_weight"]
    power = f", raised to the power {weight:g}" * (weight != 1)
    return f"The likelihood{part} was replaced by the pseudolikelihood{power}."


def scaling(posterior: Posterior, aside: str = "") -> list[str]:
    """How the continuous variables were fitted, if there are any."""
    if (found := margins(posterior)).empty:
        return []
    scaled = (
        "standardised" if posterior.options.get("standardize", True) else "left in their own units"
    )
    sentences = [f"Continuous variables were {scaled}{within_strata(posterior)}{aside}."]
    if ranked := [str(name) for name, margin in found.items() if margin == "ranks"]:
        tested = "Those that were clearly not normal (Shapiro-Francia test, p < 0.00005)"
        subject = tested if posterior.options["margins"] == "auto" else "These"
        scores = f"their normal scores{within_strata(posterior)}"
        sentences.append(f"{subject} were replaced by {scores}: {listed(ranked)}.")
    if heaped := censored(posterior):
        sentences.append(
            "Ties at the lowest or the highest value were treated as censored, and their scores "
            f"were drawn beyond the cut in every iteration, for these variables: {listed(heaped)}."
        )
    return sentences


def rows(posterior: Posterior) -> list[str]:
    given, kept, imputed = posterior.counts.given, posterior.counts.used, posterior.counts.imputed
    if kept == given:
        sentences = [f"All {given} rows were used."]
    else:
        reason = "no values" if imputed else "missing values"
        sentences = [f"We used {kept} of the {given} rows, and dropped those with {reason}."]
        if reasons := design.dropped(posterior):
            lost = posterior.data.design
            others = given - kept - lost.lacking - lost.weightless - lost.exposed
            reasons += [f"{others} had {reason}"] * bool(others)
            sentences = [f"We used {kept} of the {given} rows: {joined(reasons)}."]
    if aside := design.set_aside(posterior):
        sentences[0] = f"{aside}, which left {given}. {sentences[0]}"
    if kept < given:
        sentences.append(_losses(posterior))
    if imputed:
        sentences.append(
            f"Missing values ({imputed} in all) were imputed in every iteration, which assumes "
            "that they are missing at random."
        )
    return sentences + _adjustments(posterior)


def _losses(posterior: Posterior) -> str:
    """How many rows were dropped, and which variables had the most gaps."""
    given, lost = posterior.counts.given, posterior.counts.given - posterior.counts.used
    gaps = Counter(dict(zip(posterior.data.names, posterior.data.missing, strict=True)))
    most = [f"{posterior.captions[name]} ({n})" for name, n in gaps.most_common(3) if n]
    where = f", and the most values were missing for {joined(most)}" if most else ""
    return f"That left out {lost} ({lost / given:.1%}){where}."


def _adjustments(posterior: Posterior) -> list[str]:
    sentences, (continuous, discrete) = [], _count_continuous(posterior)
    if names := design.covariate_names(posterior):
        normal = "Normal(0, scale 2) priors on the standardised effects on discrete variables"
        priors = [normal] * bool(discrete)
        # A model that samples the means of such variables gives those effects their prior too.
        has_means = "log_sd" in posterior.schema.blocks and not posterior.data.strata
        has_means |= not posterior.network.signed.all()
        kind = "Normal(0, scale 2)" if has_means else "flat"
        others = f"{kind} priors on the effects on continuous variables"
        priors += [others] * bool(continuous)
        apart = ", with effects of their own in each group" * bool(posterior.data.strata)
        sentences.append(
            f"The network was conditional on {joined(names)}{apart}, under {joined(priors)}."
        )
    if design.has_curves(posterior):
        sentences.append(
            "A numeric covariate entered as a line, to which piecewise linear terms and "
            "products with other covariates were added "
            "before sampling, by forward selection with Bonferroni-corrected score tests."
        )
    if sampling := design.sampling_design(posterior):
        weighted = "weighted and " * (posterior.data.design.weights is not None)
        sentences.append(
            f"To allow for {sampling}, the log likelihood was {weighted}divided by a first-order "
            f"Rao-Scott correction. A jackknife gave {design.cost(posterior)}."
        )
    if (found := posterior.core.plan().design_effect()) is not None:
        sentences.append(
            "The posterior of any parameter whose own design effect was over 1.25 times that was "
            f"widened to match, and its Bayes factor weakened; this concerned {found[2]} of the "
            "pairs."
        )
    labels, known = posterior.network.pairs.labels, posterior.network.known
    for is_forced, claim in zip([True, False], posterior.network.wording.if_known, strict=True):
        if pairs := [labels[pair] for pair in known if known[pair] == is_forced]:
            sentences.append(f"These pairs were taken {claim}, and not tested: {listed(pairs)}.")
    return sentences


def _priors(posterior: Posterior) -> list[str]:
    settings, (continuous, discrete) = posterior.options, _count_continuous(posterior)
    slab, means = settings["interaction_prior"], settings["means_prior"]
    weights = f"the {weights_of(slab)}" + " of included edges" * settings["edge_selection"]
    priors = [f"{family_name(slab)} on {weights}"]
    if discrete:
        priors.append(f"{family_name(settings['threshold_prior'])} on the discrete main effects")
    if "log_sd" in posterior.schema.blocks:
        # Continuous variables are then fitted without a precision matrix.
        priors, continuous = [*priors, *CONDITIONAL_PRIORS], 0
    if continuous and discrete:
        kind = "standardised means" if means.standardized else "means"
        priors.append(f"{family_name(means)} on the {kind} of continuous variables")
    if continuous:
        priors.append(_diagonal(settings))
    sentences = [f"The priors were {joined(priors)}."]
    sentences += standardized_weights(posterior, has_prior=slab.standardized)
    tilt = posterior.core.plan().tilt()
    if continuous and tilt:
        sentences.append(
            f"The prior of that matrix was tilted by its determinant to the power {tilt:.3g}."
        )
    if settings["edge_selection"]:
        sentences.append(graph_prior(settings["edge_prior"]))
        if continuous > 1:
            sentences.append(_COMBINATIONS[settings["precision_graph_prior"]])
    if (usage := zratio_counters(posterior)) is not None:
        estimator = usage["method"].iloc[0]
        sentences.append(f"Ratios of normalising constants came from the {estimator} estimator.")
    return sentences


def standardized_weights(posterior: Posterior, *, has_prior: bool) -> list[str]:
    """What the reported weights are, and what a prior on them was stated on."""
    sentences = ["A standardised weight is the partial correlation that the model gives a pair."]
    if posterior.core.has_uncorrected_scale():
        sentences = [edges.UNCORRECTED]
    if has_prior:
        sentences.append(
            "To state the priors on that scale, it was approximated by twice the unstandardised "
            "weight times the standard deviation of each variable given all the others, from "
            "preliminary linear regressions."
        )
    return sentences


def small_enough(criteria: Criteria, subject: str, claim: str) -> str:
    """The rules by which a `subject` is negligible, or exactly zero, whose word is `claim`."""
    evidence = f"its Bayes factor was at most 1/{criteria.evidence_threshold:g}"
    if not criteria.negligible_size:
        return f"{subject} counted as {claim} if {evidence}."
    return (
        f"{subject} counted as negligible if, on the standardised scale, it was within "
        f"±{criteria.negligible_size:g} with 95% probability, after its prior odds given the other "
        f"pairs were raised to at least even, and as {claim} if also {evidence}."
    )


def family_name(prior: Prior) -> str:
    constants = prior.constants
    if prior.family == "beta-prime":
        return f"logistic-{_beta(constants)}"
    if prior.family == "pseudo-row":
        return f"a symmetric prior worth {constants['rows']:g} row{'s' * (constants['rows'] != 1)}"
    return f"{prior.family.capitalize()}(0, scale {constants['scale']:g})"


def weights_of(slab: Prior) -> str:
    """What a slab is a prior of."""
    return "standardised weights" if slab.standardized else "weights"


def _diagonal(settings: Mapping[str, Any]) -> str:
    prior, [slab] = settings["precision_scale_prior"], settings["interaction_prior"].values()
    entries, scale = "half of each diagonal entry of the precision matrix", slab.get("scale")
    if settings["interaction_prior"].standardized:
        # At unit conditional sds, a standardised weight is 2ω, so the scale on ω is half.
        entries, scale = f"{entries} times its variable's residual variance", scale / 2
    rate = prior["rate"].get("absolute") or prior["rate"]["eta"] / scale
    return f"Gamma({prior['shape']:g}, rate {rate:g}) on {entries}"


def _beta(constants: Mapping[str, float]) -> str:
    return f"Beta({constants['alpha']:g}, {constants['beta']:g})"


def graph_prior(prior: Mapping[str, Any], edge: str = "edge") -> str:
    """A sentence on the prior of the indicators, each of which stands for an `edge`."""
    [(family, constants)] = prior.items()
    independent = f"The prior included each {edge} independently"
    if family == "bernoulli":
        return f"{independent} with probability {constants:g}."
    if family == "bernoulli-by-pair":
        span = f"{min(constants):g} and {max(constants):g}"
        return f"{independent}, with a probability of its own between {span}."
    if family == "beta-bernoulli":
        return f"All {edge}s shared one inclusion probability, with a {_beta(constants)} prior."
    return (
        f"The {edge} prior was a stochastic block model "
        f"{cite(references.BLOCK_COUNT, references.BLOCK_PRIOR)}, with "
        f"1 + Poisson({constants['lambda']:g}) blocks, Dirichlet({constants['dirichlet_alpha']:g}) "
        f"block shares, and inclusion probabilities that were {_beta(constants['within'])} within "
        f"blocks and {_beta(constants['between'])} between them."
    )


def always_present(posterior: Posterior) -> dict[str, pd.DataFrame]:
    """By block, the parameters that are in every draw. Only those have a tail effective size."""
    blocks = posterior.schema.blocks
    tables = {name: posterior.estimates(name).dropna(subset="ess_tail") for name in blocks}
    return {name: table for name, table in tables.items() if len(table)}


def sampling(posterior: Posterior) -> list[str]:
    settings = posterior.options
    chains = "1 chain" if settings["chains"] == 1 else f"each of {settings['chains']} chains"
    method = METHODS[settings["update_method"]]
    if settings["update_method"] == "nuts":
        method += " with cheaper Metropolis-Hastings moves where those sufficed"
    sentences = [
        f"We kept {settings['iter']} draws from {chains} ({method}, "
        f"seed {settings['seed']}) after {settings['warmup']} warm-up iterations."
    ]
    if blocks := always_present(posterior):
        always = pd.concat(blocks.values())
        among = "the parameters" + (" that were in every draw" if posterior.selects else "")
        sentences.append(
            f"Among {among}, the largest R-hat was {always['rhat'].max():.3f} and the smallest "
            f"bulk effective sample size {always['ess'].min():.0f} {cite(references.R_HAT)}."
        )
    if posterior.warnings:
        doubts = map(in_prose, posterior.warnings)
        return [*sentences, "Not all convergence checks were passed.", *doubts]
    return [*sentences, "All convergence checks were passed."]


def verdict_rules(criteria: Criteria) -> list[str]:
    return [
        f"An edge counted as present if its inclusion Bayes factor {cite(references.INCLUSION)} "
        f"and the posterior odds of its sign were both at least {criteria.evidence_threshold:g}.",
        small_enough(criteria, "Any other", "absent"),
    ]


def without_sign(posterior: Posterior) -> list[str]:
    """What takes the place of a clear sign, if some edges have none."""
    rule = "Where there was no sign, the Bayes factor had to be that high at even prior odds too."
    return [rule] * (not posterior.network.signed.all())


def verdicts(posterior: Posterior, criteria: Criteria) -> list[str]:
    if not posterior.options["edge_selection"]:
        return ["There was no edge selection: every weight was estimated, and none was tested."]
    threshold, evidence = criteria.evidence_threshold, posterior.network.evidence(criteria)
    false = false_edges(posterior.network, threshold)["expected_false"]["present"]
    counts, fragile = evidence["verdict"].value_counts(), evidence["fragile"].sum()
    present, ruled_out = verdict_rules(criteria)
    sentences = [
        present,
        *without_sign(posterior),
        ruled_out,
        f"This gave {counts['present']} present, {counts['absent']} absent, "
        f"{counts['negligible']} negligible and {counts['undecided']} undecided.",
    ]
    if counts["present"]:
        expected = few(false)
        sentences.append(f"The expected number of false edges among those present was {expected}.")
    if fragile:
        sentences.append(f"Monte Carlo error could change {fragile} of the verdicts.")
    return sentences


def few(expected: float) -> str:
    """An expected number of errors."""
    return f"{expected:.2f}" if expected >= 0.01 else "below 0.01"


def listed(names: Sequence[str]) -> str:
    return joined(names) if len(names) <= _NAMES_LISTED else f"{len(names)} in all"


def joined(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
