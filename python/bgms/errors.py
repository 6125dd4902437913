"""The exceptions and warnings of bgms."""

import inspect
import warnings


class DataError(ValueError):
    """The data cannot be fitted as given. Each argument is one problem, with its remedy."""

    @property
    def problems(self) -> tuple[str, ...]:
        """Every problem that was found."""
        return self.args

    def __str__(self) -> str:
        return "\n\n".join(self.problems)


class BgmsWarning(UserWarning):
    """The base class of every warning that bgms gives."""


class DataWarning(BgmsWarning):
    """The data can be fitted, but perhaps not as the user intends."""


class SamplerWarning(BgmsWarning):
    """The draws may not represent the posterior."""


def warn(message: str, category: type[BgmsWarning]) -> None:
    """Give a warning that points at the user's line, however deep in bgms it arose."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == "bgms":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
