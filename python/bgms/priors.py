"""Priors on parameters and on the graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bgms.arguments import flag, must, positive, real
from bgms.data import Name

_STANDARDIZED = "standardized-"


class Prior(dict[str, Any]):
    """A prior, as functions such as `normal_prior` return it and as a fit's settings record it."""

    @property
    def kind(self) -> str:
        """The family as the command writes it, such as "standardized-cauchy"."""
        return "gamma" if "shape" in self else next(iter(self), "").removesuffix("-by-pair")

    @property
    def family(self) -> str:
        """The `kind` without the prefix that marks a standardised prior."""
        return self.kind.removeprefix(_STANDARDIZED)

    @property
    def standardized(self) -> bool:
        return self.kind != self.family

    @property
    def constants(self) -> dict[str, Any]:
        """The arguments of the function that makes it."""
        if self.family == "gamma":
            given = {} if self["rate"] == "auto" else self["rate"]
            rate = {key.replace("absolute", "rate"): value for key, value in given.items()}
            return {"shape": self["shape"]} | rate
        [stated] = self.values()
        if self.family == "sbm":
            between = {f"{name}_between": value for name, value in stated["between"].items()}
            rest = {"dirichlet_alpha": stated["dirichlet_alpha"], "lambda_": stated["lambda"]}
            return {**stated["within"], **between, **rest}
        return {"inclusion_probability": stated} if self.family == "bernoulli" else dict(stated)

    def as_call(self, spell: Callable[[Any], str]) -> str:
        """The call that makes it, with each constant as `spell` writes it."""
        arguments = [f"{name}={spell(value)}" for name, value in self.constants.items()]
        arguments += ["standardized=True"] * self.standardized
        return f"{self.family.replace('-', '_')}_prior({', '.join(arguments)})"

    def __repr__(self) -> str:
        return self.as_call(lambda value: f"{value:g}" if isinstance(value, float) else "<matrix>")


# An option that is a prior is annotated with the kinds that it can be of.
_PLAIN = ("normal", "cauchy", "beta-prime")
RealPrior: TypeAlias = Annotated[Prior, "standardized-cauchy", "standardized-normal", *_PLAIN]
ThresholdPrior: TypeAlias = Annotated[Prior, "pseudo-row", *_PLAIN]
DiagonalPrior: TypeAlias = Annotated[Prior, "exponential", "gamma"]
EdgePrior: TypeAlias = Annotated[Prior, "beta-bernoulli", "bernoulli", "sbm"]


def _positive(**constants: float) -> dict[str, float]:
    return {name: positive(name, value) for name, value in constants.items()}


def normal_prior(scale: float = 1.0, *, standardized: bool = False) -> Prior:
    """A normal prior with mean 0 and standard deviation `scale`.

    With ``standardized=True``, the prior does not depend on the units or the coding of your
    columns. As a slab, it then describes the standardised weight, which is a partial correlation.
    As the prior of a mean, it is in standard deviations from the column's observed mean.
    """
    prefix = _STANDARDIZED if flag("standardized", standardized) else ""
    return Prior({f"{prefix}normal": _positive(scale=scale)})


def cauchy_prior(scale: float = 1.0, *, standardized: bool = False) -> Prior:
    """A Cauchy prior, which expects half of all values to lie within ±`scale`.

    Its long tails allow a few much larger values. `standardized` is as in `normal_prior`.
    """
    prefix = _STANDARDIZED if flag("standardized", standardized) else ""
    return Prior({f"{prefix}cauchy": _positive(scale=scale)})


def beta_prime_prior(alpha: float = 0.5, beta: float = 0.5) -> Prior:
    """The prior on x under which logistic(x) has a Beta(`alpha`, `beta`) distribution."""
    return Prior({"beta-prime": _positive(alpha=alpha, beta=beta)})


def pseudo_row_prior(rows: float = 1.0) -> Prior:
    """A prior on how common each answer is, worth this many imaginary participants.

    They are average on all other variables, and their answers to this one are spread evenly over
    its categories. So the prior is the same whichever end of any variable you call low.
    """
    return Prior({"pseudo-row": _positive(rows=rows)})


def gamma_prior(
    shape: float = 1.0, rate: float | None = None, *, eta: float | None = None
) -> Prior:
    """A gamma prior on half of each diagonal entry of the precision matrix.

    Parameters
    ----------
    shape
        The shape; 1 gives `exponential_prior`.
    rate, eta
        Give at most one. With `eta`, the rate is `eta` divided by the scale of `interaction_prior`.
        Changing that scale then changes neither the prior of the graph nor that of the partial
        correlations. With a standardised slab, each variable is in units of its residual standard
        deviation, and the default is ``rate=1``. With any other slab, the default is ``eta=1``.
    """
    if rate is not None and eta is not None:
        raise ValueError("Give rate or eta, not both: eta is the rate times the slab's scale.")
    given = {} if eta is None else _positive(eta=eta)
    if rate is not None:
        given = {"absolute": positive("rate", rate)}
    return Prior(shape=positive("shape", shape), rate=given or "auto")


def exponential_prior(rate: float | None = None, *, eta: float | None = None) -> Prior:
    """`gamma_prior` with a shape of 1."""
    return gamma_prior(1, rate, eta=eta)


def bernoulli_prior(inclusion_probability: float | ArrayLike | pd.DataFrame = 0.5) -> Prior:
    """An edge prior in which each edge has a fixed probability, whatever the other edges are.

    Parameters
    ----------
    inclusion_probability
        One probability, or a symmetric matrix with one for each pair; its diagonal is ignored.
        A labelled frame is matched by name. An array follows the order of the fitted variables,
        which is that of `columns` if you give it.
    """
    probability: Any = inclusion_probability
    if np.ndim(probability) == 0:
        probability = checked = real("inclusion_probability", probability)
    else:
        names = getattr(probability, "columns", None)
        probability = pd.DataFrame(probability, columns=names, dtype=float, copy=True)
        if probability.shape[0] != probability.shape[1]:
            raise ValueError(
                "inclusion_probability must be a number or a square matrix, not a matrix of "
                f"shape {probability.shape}."
            )
        if probability.columns.equals(pd.RangeIndex(len(probability))) and not (
            pd.api.types.is_numeric_dtype(probability.index)
        ):
            probability.columns = probability.index
        if set(probability.index) == set(probability.columns):
            probability = probability.loc[probability.columns]
        matrix, pairs = probability.to_numpy(), ~np.eye(len(probability), dtype=bool)
        if not np.allclose(matrix[pairs], matrix.T[pairs], rtol=1e-9, atol=0, equal_nan=True):
            raise ValueError("inclusion_probability must be symmetric: give both triangles.")
        checked = matrix[pairs]
    if not np.all((checked > 0) & (checked < 1)):
        raise ValueError(
            "inclusion_probability must be strictly between 0 and 1 for every pair. To all but "
            "rule an edge out or in, use 1e-9 or 1 - 1e-9."
        )
    return Prior({"bernoulli" if np.ndim(probability) == 0 else "bernoulli-by-pair": probability})


def beta_bernoulli_prior(alpha: float = 1.0, beta: float = 1.0) -> Prior:
    """An edge prior in which all edges have one unknown probability θ ~ Beta(`alpha`, `beta`).

    The fit learns from the data what share of the pairs have an edge. `fit.draws("theta")` has the
    draws of θ.
    """
    return Prior({"beta-bernoulli": _positive(alpha=alpha, beta=beta)})


def sbm_prior(
    alpha: float = 1.0,
    beta: float = 1.0,
    alpha_between: float = 1.0,
    beta_between: float = 1.0,
    dirichlet_alpha: float = 1.0,
    lambda_: float = 1.0,
) -> Prior:
    """The stochastic block model: an edge's probability depends on the blocks of its variables.

    The fit learns the blocks and their number, and `fit.clusters()` summarises them.

    Parameters
    ----------
    alpha, beta
        The shapes of the beta prior on the edge probability inside each block.
    alpha_between, beta_between
        The shapes of the beta prior on the edge probability between each pair of blocks.
    dirichlet_alpha
        The concentration of the blocks' shares. Larger values favour blocks of equal size.
    lambda_
        The number of blocks is one more than a Poisson variable with this mean.
    """
    between = _positive(alpha_between=alpha_between, beta_between=beta_between)
    constants = {
        "within": _positive(alpha=alpha, beta=beta),
        "between": dict(zip(["alpha", "beta"], between.values(), strict=True)),
        "dirichlet_alpha": positive("dirichlet_alpha", dirichlet_alpha),
        "lambda": positive("lambda_", lambda_),
    }
    return Prior(sbm=constants)


def require_kind(option: str, value: object, kinds: Sequence[str]) -> Prior:
    """`value` as a prior of one of these families, standardised or not."""
    families = dict.fromkeys(kind.removeprefix(_STANDARDIZED) for kind in kinds)
    if isinstance(value, Mapping) and (prior := Prior(value)).family in families:
        return prior
    makers = " or ".join(f"bgms.{family.replace('-', '_')}_prior()" for family in families)
    error = ValueError if isinstance(value, Prior) else TypeError
    raise error(must(option, f"be made by {makers}, not {value!r}."))


def by_pair(option: str, prior: Prior, names: Sequence[Name], *, diagonal: bool = False) -> Prior:
    """A prior of the graph, with any matrix as a list for the pairs of `names`.

    With `diagonal`, each variable has an indicator too.
    """
    if not isinstance(frame := prior.get("bernoulli-by-pair"), pd.DataFrame):
        return prior
    matrix = _in_order(option, frame, names)
    by_node = matrix.diagonal().tolist() if diagonal else []
    if not all(0 < entry < 1 for entry in by_node):
        raise ValueError(
            f"The diagonal of the matrix of {option} is for the main effects, so it too must be "
            "strictly between 0 and 1."
        )
    of_pairs = matrix[np.triu_indices(len(names), 1)].tolist()
    return Prior({"bernoulli-by-pair": of_pairs + by_node})


def _in_order(argument: str, matrix: pd.DataFrame, names: Sequence[Name]) -> np.ndarray[Any, Any]:
    if isinstance(matrix.columns, pd.RangeIndex):
        if len(matrix) != len(names):
            raise ValueError(
                f"{argument} has a {len(matrix)} × {len(matrix)} matrix, but there are "
                f"{len(names)} variables. Give it a row and a column for each."
            )
        return matrix.to_numpy()
    absent = [name for name in names if name not in matrix.columns]
    if absent or matrix.columns.has_duplicates:
        raise ValueError(
            f"The matrix of {argument} must have one column for each variable, but "
            + (f"it has none for {absent[0]!r}." if absent else "it repeats a name.")
        )
    places = matrix.columns.get_indexer(pd.Index(names))
    return matrix.to_numpy()[np.ix_(places, places)]
