"""What all priors share."""

from dataclasses import dataclass
from typing import Any

from bgms._arguments import positive


@dataclass(frozen=True, repr=False)
class Prior:
    """A family and its constants. Make one with a function such as `normal_prior`."""

    family: str
    constants: dict[str, Any]
    standardized: bool = False

    def __repr__(self) -> str:
        constants = [
            f"{name}={value:g}" if isinstance(value, float) else f"{name}=<matrix>"
            for name, value in self.constants.items()
        ]
        arguments = ", ".join(constants + ["standardized=True"] * self.standardized)
        return f"{self.family.replace('-', '_')}_prior({arguments})"


def positive_prior(family: str, **constants: float) -> Prior:
    """A prior whose constants must all be above 0."""
    return Prior(family, {name: positive(name, value) for name, value in constants.items()})


def require_family(argument: str, prior: object, *families: str) -> Prior:
    """`prior`, if it is of one of the `families`."""
    if isinstance(prior, Prior) and prior.family in families:
        return prior
    makers = " or ".join(f"bgms.{family.replace('-', '_')}_prior()" for family in families)
    error = ValueError if isinstance(prior, Prior) else TypeError
    raise error(f"{argument} must be made by {makers}, not {prior!r}.")
