"""The Python that repeats a fit. Nothing that belongs to a single row is written out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bgms import _core
from bgms.posterior import Posterior
from bgms.priors import Prior
from bgms.report.blocks import Block, Code, Paragraph

_FOLDED = "The fit in Python, with every option"


def repeating(
    posterior: Posterior, reading: Sequence[str], function: str, required: Sequence[str] = ()
) -> list[str]:
    """Every option is stated, so that the lines do not depend on the defaults of a version.

    A `required` option by row that an old fit did not record becomes a placeholder.
    """
    settings, rows = posterior.settings, posterior.counts.given
    unrecorded = {name: name for name in required if name not in settings}
    settings |= unrecorded
    by_row = [*filter(posterior.is_by_row, posterior.BY_ROW), *unrecorded]
    needed = [] if reading else [f"# data: the table that was fitted, with its {rows} rows"]
    needed += [f"# {name}: as it was given, for each row" for name in by_row]
    arguments = [
        line
        for name, value in settings.items()
        if not _is_empty(value)
        for line in ([f"    {name}={name},"] if name in by_row else _argument(name, value))
    ]
    return [
        f"import bgms  # version {_core.VERSION}",
        "",
        *reading,
        *needed,
        f"fit = bgms.{function}(",
        "    data,",
        *arguments,
        ")",
    ]


def led_by_command(command: str, python: Iterable[Block]) -> Iterator[Block]:
    """The section for those who wrote no Python, which is folded away."""
    yield Paragraph(
        "This command gives these results again, in a folder that holds the files that it names."
        + " A download from the page has the codebook in its folder “repeat”."
        * ("--codebook" in command)
    )
    yield Code([command])
    for block in python:
        yield replace(block, summary=_FOLDED) if isinstance(block, Code) else block


def _argument(name: str, value: object) -> list[str]:
    """A codebook gets a line for each column."""
    if name != "codebook" or not isinstance(value, dict):
        return [f"    {name}={_literal(value)},"]
    rows = (f"        {column!r}: {cells!r}," for column, cells in value.items())
    return ["    codebook={", *rows, "    },"]


def _is_empty(value: object) -> bool:
    """Whether it is None, a list with nothing in it, or a dict of such lists."""
    if isinstance(value, dict) and value:
        return all(part == [] for part in value.values())
    return value is None or value == []


def _literal(value: object) -> str:
    if not isinstance(value, Prior):
        return repr(value)
    if not all(isinstance(constant, float) for constant in value.constants.values()):
        return f"bgms.Prior({dict(value)!r})"
    return f"bgms.{value.as_call(repr)}"
