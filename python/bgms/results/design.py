"""What was adjusted for: the effects of covariates, and the cost of weights and clusters."""

import pandas as pd

from bgms import _core
from bgms.data import Variable
from bgms.data.labels import as_level
from bgms.posterior import Posterior
from bgms.results.edges import ESTIMATES
from bgms.results.interactions import noting_rare_levels


def covariate_effects(posterior: Posterior) -> pd.DataFrame:
    """A row for each variable and term."""
    if not (covariates := posterior.data.design.covariates):
        raise ValueError("This fit has no covariate effects: it was given no covariates.")
    places, columns = _core.covariate_effects(posterior.core, posterior.watcher())
    rows = [
        (_outcome(posterior.variables[node], category), *term_of(covariates[k], level, at))
        for node, category, k, level, at in places
    ]
    labels = pd.DataFrame(rows, columns=["variable", "term", "covariate", "level"], dtype=object)
    estimates = pd.DataFrame(columns)[[*ESTIMATES, "mcse", "ess", "rhat"]]
    return labels.join(noting_rare_levels(estimates))


def _outcome(variable: Variable, category: int | None) -> object:
    return variable.name if category is None else f"{variable.name} ({variable.levels[category]})"


def term_of(covariate: Variable, place: int | None, at: float | None = None) -> tuple[object, ...]:
    """The term, the covariate and the level. The effect of two labels is that of the higher."""
    name, levels = covariate.name, covariate.levels
    if at is not None:
        value = levels[int(at)] if levels else as_level(at)
        return f"{name} (at {value})", name, value
    if place is not None:
        return f"{name} ({levels[place]})", name, levels[place]
    return name, name, levels[1] if covariate.type == "binary" else None


def design_effect(posterior: Posterior) -> float:
    found = posterior.core.plan().design_effect()
    return 1.0 if found is None else found[0]


def covariate_names(posterior: Posterior) -> list[str]:
    """The name of each covariate, with the way in which it enters the model."""

    def way(place: int, covariate: Variable) -> str:
        if (curve := posterior.core.plan().curve(place)) is not None:
            terms, is_by_value = curve
            return "an effect for each value" if is_by_value else f"a curve of {terms} terms"
        if covariate.kind == "unordered":
            return f"{len(covariate.levels)} levels"
        return covariate.coding if covariate.type == "binary" else "linear"

    covariates = enumerate(posterior.data.design.covariates)
    names = [f"{covariate.name} ({way(place, covariate)})" for place, covariate in covariates]
    count = posterior.core.plan().interaction_terms()
    return names + [f"their interaction ({count} term{'s' * (count > 1)})"] * bool(count)


def has_curves(posterior: Posterior) -> bool:
    """Whether the data chose any terms."""
    plan, places = posterior.core.plan(), range(len(posterior.data.design.covariates))
    return any(map(plan.curve, places)) or plan.interaction_terms() > 0


def sampling_design(posterior: Posterior) -> str:
    """A phrase such as "sampling weights and 40 clusters"; empty if there are neither."""
    design = posterior.data.design
    parts = ["sampling weights"] * (design.weights is not None)
    parts += [f"{design.cluster_count} clusters"] * bool(design.cluster_count)
    return " and ".join(parts)


def cost(posterior: Posterior) -> str:
    """The design effect, its range over the pairs, and the effective number of rows."""
    value, (low, high), _ = posterior.core.plan().design_effect() or (1.0, (1.0, 1.0), 0)
    subject = posterior.network.wording.design_effect_for
    return (
        f"a design effect of {value:.2f}{subject} ({low:.2f} to {high:.2f} by pair), "
        f"or {posterior.counts.used / value:.0f} effective rows"
    )


def set_aside(posterior: Posterior) -> str:
    """A clause on the rows of the file that never reached the fit; empty if all did."""
    if not (count := posterior.data.design.set_aside):
        return ""
    total = count + posterior.counts.given
    return f"We set aside {count} of the file's {total} rows as outside the compared groups"


def dropped(posterior: Posterior) -> list[str]:
    """The rows that the design cost."""
    design = posterior.data.design
    counts = {
        "lacked a covariate": design.lacking,
        "had a weight of 0": design.weightless,
        "had a rare or wild value of a covariate": design.exposed,
    }
    return [f"{count} {reason}" for reason, count in counts.items() if count]
