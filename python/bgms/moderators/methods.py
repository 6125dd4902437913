"""A paragraph on a moderated fit, for the methods section of a paper."""

from bgms.moderators.posterior import ModeratedPosterior, WithModerators
from bgms.priors import Prior
from bgms.results import methods
from bgms.settings import Criteria


def paragraph(posterior: ModeratedPosterior, criteria: Criteria) -> str:
    """The model, the moderators, the priors, the sampling, its convergence and the verdicts."""
    weights = ", and weights were per their conditional sd in each row"
    sentences = [methods.model(posterior), *_moderators(posterior)]
    sentences += [methods.pseudolikelihood(posterior), *methods.scaling(posterior, weights)]
    sentences += [*methods.rows(posterior), *_priors(posterior), *methods.sampling(posterior)]
    sentences += [*methods.verdicts(posterior, criteria), *verdicts(posterior, criteria)]
    return " ".join(sentences)


def _moderators(posterior: ModeratedPosterior) -> list[str]:
    return [
        f"Every weight could change linearly with {posterior.moderator_names}. Moderators were "
        "centred, so the edges are those of the average row.",
        steps(posterior),
        "Each moderator could also change the mean and the spread of every variable.",
    ]


def steps(posterior: WithModerators) -> str:
    moderators = posterior.moderators
    listed = methods.joined([one.step for one in moderators if len(one.factors) == 1])
    products = ", and that with a product is a difference of two such differences"
    factors = [factor for moderator in moderators for factor in moderator.factors]
    span = " The two values of a number are its mean less and plus one standard deviation."
    return (
        f"A change is stated for {listed}{products * any(len(x.factors) > 1 for x in moderators)}."
    ) + span * any(not factor.covariate.levels for factor in factors)


def change_indicators(posterior: WithModerators) -> list[str]:
    prior = methods.graph_prior(posterior.options["moderation"]["prior"], "change")
    return ["Each moderator had an indicator for the change in every pair.", prior]


def _priors(posterior: ModeratedPosterior) -> list[str]:
    settings, blocks = posterior.options, posterior.schema.blocks
    slab, changes = settings["interaction_prior"], Prior(settings["moderation"]["slab"])
    priors = [
        f"{methods.family_name(slab)} on the average {methods.weights_of(slab)}",
        f"{methods.family_name(changes)} on the changes in {methods.weights_of(changes)}",
    ]
    if any(variable.kind != "continuous" for variable in posterior.variables):
        thresholds = methods.family_name(settings["threshold_prior"])
        priors.append(f"{thresholds} on the discrete main effects")
    if "log_sd" in blocks:
        priors += methods.CONDITIONAL_PRIORS
    if "spread_effect" in blocks:
        priors.append("Normal(0, scale 2) on the changes in spread")
    sentences = [f"The priors were {methods.joined(priors)}."]
    sentences += methods.standardized_weights(posterior, has_prior=True)
    if posterior.selects:
        sentences.append(methods.graph_prior(settings["edge_prior"]))
        sentences += change_indicators(posterior)
    return sentences


def verdicts(posterior: WithModerators, criteria: Criteria) -> list[str]:
    if not (posterior.selects and posterior.moderators):
        return []
    sentences, fragile = ["The same rules were applied to the changes."], 0
    for moderator in posterior.moderators:
        evidence = posterior.networks[moderator.network].evidence(criteria)
        counts, fragile = evidence["verdict"].value_counts(), fragile + evidence["fragile"].sum()
        sentences.append(
            f"Of the {evidence['log_bf'].count()} pairs, {moderator.name} moderated "
            f"{counts['present']}, did not moderate {counts['absent']}, changed "
            f"{counts['negligible']} negligibly and left {counts['undecided']} undecided."
        )
    sentences.append("These verdicts depend on the scale of the prior on the changes.")
    return sentences + [f"Monte Carlo error could change {fragile} of them."] * bool(fragile)
