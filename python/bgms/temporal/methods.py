"""A paragraph on networks over time, for the methods section of a paper."""

from bgms import _core
from bgms.moderators import methods as of_moderators
from bgms.posterior import VERDICTS
from bgms.priors import Prior
from bgms.results import design, methods, references
from bgms.results.graphs import false_edges
from bgms.results.methods import joined, listed
from bgms.results.references import cite
from bgms.settings import Criteria
from bgms.temporal import effects
from bgms.temporal.check import TemporalCheck
from bgms.temporal.posterior import TemporalPosterior

# How a sentence calls each network.
KINDS = {"temporal": "temporal", "contemporaneous": "contemporaneous", "between": "between-person"}

_CONSTANTS = _core.temporal_constants()


def paragraph(posterior: TemporalPosterior, criteria: Criteria) -> str:
    """The model, the study, the priors, the sampling, its convergence and the verdicts."""
    sentences = [*_model(posterior), *study(posterior), *_scores(posterior), trends(posterior)]
    sentences += [*covariates(posterior), *_known(posterior), *_priors(posterior)]
    sentences += [*_moderators(posterior), *methods.sampling(posterior)]
    sentences += [*_verdicts(posterior, criteria), *of_moderators.verdicts(posterior, criteria)]
    return " ".join(sentences)


def check(found: TemporalCheck) -> str:
    """The predictive check of a report, and its outcome."""
    failed = [found.noun(family) for family in found.failed]
    outcome = f"did not reproduce the {methods.joined(failed)}" if failed else "reproduced them all"
    return (
        f"A posterior predictive check compared {len(found.tables)} families of pooled statistics "
        f"with those of {found.replicates} studies that were simulated with the same schedule and "
        f"missing answers. At p < 0.01, the model {outcome}."
    ) + "".join(f" {sentence}" for sentence in found.consequences)


def _model(posterior: TemporalPosterior) -> list[str]:
    is_one, step = posterior.design == "one-person", posterior.step
    sources = [references.MULTILEVEL_VAR] * (not is_one) + [references.GRAPHICAL_VAR]
    networks = [
        f"The temporal network regressed each variable on all variables at the previous {step}",
        "the contemporaneous network held the partial correlations of the residuals",
    ]
    networks += ["the between-person network held those of people's means"] * (not is_one)
    people = {
        "diary": "People's means were latent, as in dynamic structural equation models "
        f"{cite(references.LATENT_CENTRING)}. People also differed in their temporal weights "
        "(normally), their residual precision matrices (as a Wishart distribution) and their "
        "spreads (log-normally), so an absent edge is one that is zero on average.",
        "panel": "As in the random-intercept cross-lagged panel model "
        f"{cite(references.RANDOM_INTERCEPTS)}, people differed only in their latent means. The "
        f"temporal and contemporaneous weights were the same for all people and {step}s.",
        "one-person": "The means were estimated along with the weights, which were the same "
        "throughout the series.",
    }
    return [
        f"We fitted a Bayesian {'multilevel ' * (not is_one)}vector autoregression of order 1 "
        f"{cite(*sources)} to {methods.variables(posterior)} with {references.SOFTWARE.label}.",
        f"{joined(networks)}.",
        people[posterior.design],
    ]


def study(posterior: TemporalPosterior) -> list[str]:
    """The rows, how their times were read, and what was missing."""
    counts, step = posterior.study_counts, posterior.step
    fewest, median, most = counts.rows_per_person
    size = f"There were {counts.rows} {'answered prompts' if step == 'prompt' else 'rows'}"
    if counts.people > 1:
        each = f"{fewest} to {most} each, median {median}" if fewest < most else f"{most} each"
        size += f" from {counts.people} people ({each})"
    sentences = [
        f"{size}, with {counts.lags} pairs at successive {step}s.",
        _dropped(posterior),
        posterior.data.occasions.reading,
    ]
    first = "each person's first row" if counts.people > 1 else "the first row"
    sentences.append(
        f"A run of lags began with {'each day' if counts.has_days else first}, and again after "
        f"more than {_CONSTANTS['longest_gap']} successive missed {step}s. The first answers of a "
        "run had a covariance matrix of their own."
    )
    missing = {
        f"missed {step}s inside shorter gaps": counts.missed_prompts,
        "missing values in the rows that were used": counts.missing_cells,
    }
    if parts := [f"{kind} ({count})" for kind, count in missing.items() if count]:
        sentences.append(f"The {joined(parts)} were imputed in every iteration.")
    sentences.append("Whatever was not answered was assumed to be missing at random.")
    return list(filter(None, sentences))


def _dropped(posterior: TemporalPosterior) -> str:
    data, counts = posterior.data, posterior.counts
    others = {"had no answer": data.unanswered, "had no person or time": data.unplaced}
    reasons = [f"{count} {reason}" for reason, count in others.items() if count]
    if not (reasons := reasons + design.dropped(posterior)):
        return ""
    return f"Of the {counts.given} rows that were given, {joined(reasons)}, and were left out."


def _scores(posterior: TemporalPosterior) -> list[str]:
    """How the answers became the normal scores that the model is about."""
    types = dict.fromkeys(x.type for x in posterior.variables if x.kind != "continuous")
    sentences = methods.scaling(posterior)
    if types:
        sentences.append(
            f"{joined(list(types)).capitalize()} answers were modelled as intervals of latent "
            "normal scores, with cut points fixed at the normal quantiles of all answers, and the "
            "weights are those of the scores."
        )
    if posterior.design == "diary" and any(x.kind == "continuous" for x in posterior.variables):
        sentences.append(
            "If a person's continuous answers all but never moved, only their level was used."
        )
    return sentences


def trends(posterior: TemporalPosterior) -> str:
    if not posterior.options["trends"]:
        return "The model had no trends, so any trend in the data shows as temporal edges."
    terms, step = set(effects.trends(posterior)["term"]), posterior.step
    has_days, lines = posterior.study_counts.has_days, {"per day", f"per {step}"}
    of_day = " of the day" * has_days
    parts = ["a linear trend over the days"] * ("per day" in terms)
    parts += [f"a linear trend over the {step}s{of_day}"] * (f"per {step}" in terms)
    parts += [f"a mean for each {step}{of_day}"] * bool(terms - lines)
    if not parts:
        return "No trend could be told from the covariates."
    shared = ", common to all people" * (posterior.design != "one-person")
    return f"Each variable had {joined(parts)}{shared}."


def covariates(posterior: TemporalPosterior) -> list[str]:
    if not (given := posterior.data.design.covariates):
        return []
    sentences = [f"The means were adjusted for {listed([str(x.name) for x in given])}."]
    table = effects.covariate_effects(posterior)
    kinds = table.groupby("covariate", sort=False)["effect"].nunique()
    if split := list(map(str, kinds.index[kinds > 1])):
        sentences.append(
            f"A person's mean and the deviations from it had separate effects for {listed(split)}."
        )
    return sentences


def _moderators(posterior: TemporalPosterior) -> list[str]:
    if not posterior.moderators:
        return []
    slab = methods.family_name(Prior(posterior.options["moderation"]["slab"]))
    sentences = [
        f"The mean of people's temporal weights could change linearly with "
        f"{posterior.moderator_names}. Moderators were centred over people.",
        of_moderators.steps(posterior),
        f"The prior was {slab} on the changes in the standardised weights.",
    ]
    if posterior.options["trends"]:
        sentences.append("Each moderator could also change the trends, by a piecewise line.")
    return sentences + of_moderators.change_indicators(posterior) * posterior.selects


def _known(posterior: TemporalPosterior) -> list[str]:
    sentences = []
    for name, network in posterior.averages.items():
        known, labels = network.known, network.pairs.labels
        for is_forced, claim in zip([True, False], network.wording.if_known, strict=True):
            if pairs := [labels[pair] for pair in known if known[pair] == is_forced]:
                taken = f"These {KINDS[name]} pairs were taken {claim}"
                sentences.append(f"{taken}, and not tested: {listed(pairs)}.")
    return sentences


def _priors(posterior: TemporalPosterior) -> list[str]:
    settings, is_one = posterior.options, posterior.design == "one-person"
    slab, included = settings["interaction_prior"], " of included edges" * posterior.selects
    matrices = "residual precision matrix" if is_one else "two precision matrices"
    sentences = [
        "A standardised temporal weight is the regression coefficient in stationary within-person "
        "standard deviations, and any other standardised weight is a partial correlation.",
        f"The prior was {methods.family_name(slab)} on the standardised weights{included}, as "
        "approximated with preliminary estimates of the standard deviations, and "
        f"{_CONSTANTS['self_loop_width']:g} times as wide for self-loops.",
        f"The {matrices} otherwise had the default prior of the software's Gaussian graphical "
        "model, and the covariance at the start of a run had an inverse Wishart prior.",
        "The intercepts and any trends and covariates entered as orthonormal terms, with "
        f"Normal(0, scale {_CONSTANTS['effect_sd']:g}) priors in standard deviations of the "
        "scores.",
    ]
    if posterior.design == "diary":
        median, sd = _CONSTANTS["excess_freedom"]
        sentences.append(
            "The standard deviations over people of the standardised temporal weights were "
            f"half-normal with scale {_CONSTANTS['slope_sd_scale']:g}. The Wishart degrees of "
            f"freedom, less {len(posterior.variables) + 1}, were log-normal with median {median:g} "
            f"and scale {sd:g}, and the covariance of the log spreads was inverse Wishart with "
            f"expected variances of {_CONSTANTS['log_spread_variance']:g}."
        )
    if posterior.selects:
        prior = methods.graph_prior(settings["edge_prior"])
        sentences += [
            f"In each network separately, {prior[0].lower()}{prior[1:]}",
            "Self-loops instead had the prior probability "
            f"{_CONSTANTS['self_loop_probability']:g}.",
        ]
    return sentences


def _verdicts(posterior: TemporalPosterior, criteria: Criteria) -> list[str]:
    if not posterior.selects:
        return ["There was no edge selection: every weight was estimated, and none was tested."]
    tallies, fragile, false = [], 0, 0.0
    for name, network in posterior.averages.items():
        evidence, is_loop = network.evidence(criteria), network.pairs.first == network.pairs.second
        for subject, rows in ((f"{KINDS[name]} edges", ~is_loop), ("self-loops", is_loop)):
            found = evidence["verdict"][rows].value_counts()
            if counts := {word: found[word] for word in VERDICTS if found[word]}:
                parts = joined([f"{count} {word}" for word, count in counts.items()])
                tallies.append(f"{subject}, {parts}")
        fragile += evidence["fragile"].sum()
        false += false_edges(network, criteria.evidence_threshold)["expected_false"]["present"]
    sentences = [*methods.verdict_rules(criteria), f"The verdicts were: {'; '.join(tallies)}."]
    if false:
        expected = methods.few(false)
        sentences.append(f"The expected number of false edges among those present was {expected}.")
    if fragile:
        sentences.append(f"Monte Carlo error could change {fragile} of the verdicts.")
    return sentences
