"""The command as a report shows it."""

import argparse
from collections.abc import Collection
from pathlib import Path

from bgms.fits.run import Run
from bgms.terminal import command_line


def command(options: argparse.Namespace, fit: Run, *, samples: bool = True) -> str:
    """What was typed, with the seed of a command that `samples`.

    Paths lose their folders, which a report that is shared should not give away.
    """
    paths = [value for value in vars(options).values() if isinstance(value, Path)]
    words = [_without_folder(word, paths) for word in options.typed]
    lacks_seed = samples and getattr(options, "seed", None) is None
    return command_line(["bgms", *words, *["--seed", str(fit.seed)] * lacks_seed])


def _without_folder(word: str, paths: Collection[Path]) -> str:
    flag, sign, value = word.partition("=") if word.startswith("--") else ("", "", word)
    if not value or Path(value) not in paths:
        return word
    name = Path(value).name or "."
    return f"{flag}{sign}{'./' * name.startswith('-')}{name}"
