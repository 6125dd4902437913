"""A paragraph for the methods section of a paper."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bgms import _core
from bgms.results.text import METHODS

if TYPE_CHECKING:
    from bgms.results.fit import Fit
    from bgms.results.shared import Results

_COMBINATIONS = {
    "hierarchical": "The prior of the precision matrix was normalised for each graph, so that the "
    "graph kept this prior.",
    "joint": "This prior was normalised jointly with that of the precision matrix, and Bayes "
    "factors divide by the prior odds that result.",
}


def paragraph(fit: "Fit", threshold: float) -> str:
    """The model, the rows, the priors, the sampling, its convergence and the verdicts."""
    parts = model(fit), rows(fit), _priors(fit), sampling(fit), _verdicts(fit, threshold)
    return " ".join(sentence for part in parts for sentence in part)


def _count_continuous(fit: "Results") -> tuple[int, int]:
    """The numbers of continuous and of discrete variables."""
    continuous = sum(variable.kind == "continuous" for variable in fit.data.variables)
    return continuous, len(fit.data.variables) - continuous


def model(fit: "Results", where: str = "") -> list[str]:
    settings, (continuous, discrete) = fit.settings, _count_continuous(fit)
    if continuous and discrete:
        name = "a mixed Markov random field"
    else:
        name = "an ordinal Markov random field" if discrete else "a Gaussian graphical model"
    types = Counter(v.type.replace("blume-capel", "Blume-Capel") for v in fit.data.variables)
    counts = joined([f"{count} {kind}" for kind, count in types.items()])
    variables = f"{types.total()} variables ({counts})" if len(types) > 1 else f"{counts} variables"
    sentences = [f"We fitted {name} to {variables}{where} with bgms-rs {_core.VERSION}."]
    if discrete > 1:
        weight = settings["pseudolikelihood_weight"]
        sentences.append(
            f"The likelihood{' of the discrete variables' if continuous else ''} was replaced by "
            "the pseudolikelihood" + (f", raised to the power {weight:g}." if weight != 1 else ".")
        )
    if continuous:
        scaled = "standardised" if settings["standardize"] else "left in their own units"
        sentences.append(f"Continuous variables were {scaled}.")
    return sentences


def rows(fit: "Results") -> list[str]:
    given, kept = len(fit.data.kept), int(fit.data.kept.sum())
    imputed = int(np.isnan(fit.data.values).sum())
    if kept == given:
        sentences = [f"All {given} rows were used."]
    else:
        reason = "no values" if imputed else "missing values"
        sentences = [f"We used {kept} of the {given} rows, and dropped those with {reason}."]
    if imputed:
        sentences.append(
            f"Missing values ({imputed} in all) were imputed in every iteration, which assumes "
            "that they are missing at random."
        )
    return sentences


def _priors(fit: "Fit") -> list[str]:
    settings, (continuous, discrete) = fit.settings, _count_continuous(fit)
    weights = "the weights of included edges" if settings["edge_selection"] else "the edge weights"
    priors = [f"{family_name(settings['interaction_prior'])} on {weights}"]
    if discrete:
        priors.append(f"{family_name(settings['threshold_prior'])} on the discrete main effects")
    if continuous and discrete:
        priors.append(
            f"{family_name(settings['means_prior'])} on the means of continuous variables"
        )
    if continuous:
        priors.append(f"{_gamma(settings)} on half of each diagonal entry of the precision matrix")
    sentences = [f"The priors were {joined(priors)}."]
    tilt = 0.5 * np.log(continuous or 1) if settings["delta"] is None else settings["delta"]
    if continuous and tilt:
        sentences.append(
            f"The prior of that matrix was tilted by its determinant to the power {tilt:.3g}."
        )
    if settings["edge_selection"]:
        sentences.append(graph_prior(settings["edge_prior"]))
        if continuous > 1:
            sentences.append(_COMBINATIONS[settings["precision_graph_prior"]])
    if (usage := fit.zratio_counters) is not None:
        estimator = usage["method"].iloc[0]
        sentences.append(f"Ratios of normalising constants came from the {estimator} estimator.")
    return sentences


def family_name(prior: Mapping[str, Mapping[str, float]]) -> str:
    [(family, constants)] = prior.items()
    if family == "beta-prime":
        return f"logistic-{_beta(constants)}"
    return f"{family.capitalize()}(0, scale {constants['scale']:g})"


def _gamma(settings: Mapping[str, Any]) -> str:
    prior, [slab] = settings["precision_scale_prior"], settings["interaction_prior"].values()
    rate = prior["rate"].get("absolute") or prior["rate"]["eta"] / slab["scale"]
    return f"Gamma({prior['shape']:g}, rate {rate:g})"


def _beta(constants: Mapping[str, float]) -> str:
    return f"Beta({constants['alpha']:g}, {constants['beta']:g})"


def graph_prior(prior: Mapping[str, Any], edge: str = "edge") -> str:
    """A sentence on the prior of the indicators, each of which stands for an `edge`."""
    [(family, constants)] = prior.items()
    match family:
        case "bernoulli":
            return (
                f"The {edge} prior included each {edge} independently with probability "
                f"{constants:g}."
            )
        case "bernoulli-by-pair":
            return (
                f"The {edge} prior included each {edge} independently, with a probability of its "
                f"own between {min(constants):g} and {max(constants):g}."
            )
        case "beta-bernoulli":
            return f"All {edge}s shared one inclusion probability, with a {_beta(constants)} prior."
        case _:
            return (
                f"The {edge} prior was a stochastic block model, with "
                f"1 + Poisson({constants['lambda']:g}) blocks, "
                f"Dirichlet({constants['dirichlet_alpha']:g}) block shares, and inclusion "
                f"probabilities that were {_beta(constants['within'])} within blocks and "
                f"{_beta(constants['between'])} between them."
            )


def sampling(fit: "Results") -> list[str]:
    settings = fit.settings
    chains = "1 chain" if settings["chains"] == 1 else f"each of {settings['chains']} chains"
    sentences = [
        f"We kept {settings['iter']} draws from {chains} ({METHODS[settings['update_method']]}, "
        f"seed {settings['seed']}) after {settings['warmup']} warm-up iterations."
    ]
    # The tail effective size is defined just for what is in every draw.
    always = fit._estimates.dropna(subset="ess_tail")
    if len(always):
        among = "the parameters" + (" that were in every draw" if fit._selects else "")
        sentences.append(
            f"Among {among}, the largest R-hat was {always['rhat'].max():.3f} and the smallest "
            f"bulk effective sample size {always['ess'].min():.0f}."
        )
    if fit.warnings:
        return [*sentences, "Not all convergence checks were passed.", *fit.warnings]
    return [*sentences, "All convergence checks were passed."]


def _verdicts(fit: "Fit", threshold: float) -> list[str]:
    if not fit.settings["edge_selection"]:
        return ["There was no edge selection: every weight was estimated, and none was tested."]
    edges, false = fit.edges(threshold), fit.false_edges(threshold)["expected_false"]["present"]
    counts, fragile = edges["verdict"].value_counts(), edges["fragile"].sum()
    sentences = [
        f"An edge counted as present if its inclusion Bayes factor was at least {threshold:g}, and "
        f"as absent if it was at most 1/{threshold:g}. This gave {counts['present']} present, "
        f"{counts['absent']} absent and {counts['undecided']} undecided."
    ]
    if counts["present"]:
        expected = f"{false:.2f}" if false >= 0.01 else "below 0.01"
        sentences.append(f"The expected number of false edges among those present was {expected}.")
    if fragile:
        sentences.append(f"Monte Carlo error could change {fragile} of the verdicts.")
    return sentences


def joined(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
