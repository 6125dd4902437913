"""The summary of a comparison."""

from bgms.compare import differences
from bgms.compare.posterior import ComparisonPosterior
from bgms.results.edges import STANDARDIZED, WEIGHT
from bgms.results.summary import finished, parameters
from bgms.results.tables import Summary


def summary(posterior: ComparisonPosterior) -> Summary:
    network = posterior.network
    tables = parameters(posterior.networks["baseline"], "baseline_main")
    tables |= {f"{name}_diff": table for name, table in parameters(network, "main").items()}
    if "main_diff" in tables:
        marks = differences.prior_driven(posterior, posterior.groups) * (len(posterior.groups) - 1)
        tables["main_diff"] = tables["main_diff"].assign(prior_driven=marks)
    selected = ["standardized_diff", "pairwise_diff"] if posterior.selects else []
    selected += ["main_diff"] * posterior.tests_main_effects
    titles = {
        "main": "Baseline main effects",
        "standardized": "Baseline standardised weights",
        "pairwise": "Baseline weights",
        "main_diff": f"Differences: {network.scale_name('main effects')}",
        "standardized_diff": f"Differences, zeros included: {network.scale_name(STANDARDIZED)}",
        "pairwise_diff": f"Differences, zeros included: {network.scale_name(WEIGHT)}",
        "indicator": "Whether the groups differ",
        "difference_prior": "What the prior of the differences learned",
    }
    return finished(
        posterior, tables, selected, "difference_prior", titles, differences.covariate_effects
    )
