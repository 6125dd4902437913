"""The parser of each command. Its help fits one screen, and a second flag shows the rest."""

import argparse
import copy
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from bgms.terminal import escape_controls

# The column at which the meaning of a flag starts.
_MEANINGS_AT = 30


class Parser(argparse.ArgumentParser):
    """If some flags are `common`, ``--help`` has only those, and ``--help-all`` has all."""

    def __init__(self, *, common: Sequence[str] = (), **options: Any) -> None:
        super().__init__(**options)
        self._common = common
        if common:
            self.add_argument("--help-all", action=_HelpAll, nargs=0, help="explain every flag")

    def error(self, message: str) -> NoReturn:
        flag = "--help-all" if self._common else "--help"
        self.exit(2, f"Error: {escape_controls(message)}. See {self.prog} {flag}.\n")

    def format_all_help(self) -> str:
        return super().format_help()

    def format_help(self) -> str:
        if not self._common:
            return self.format_all_help()
        formatter = argparse.HelpFormatter(self.prog, max_help_position=_MEANINGS_AT)
        formatter.add_usage(self.usage, [], [])
        formatter.add_text(_first_sentence(self.description))
        formatter.start_section("common flags")
        for flag in (*self._common, "--help-all"):
            action = copy.copy(self._option_string_actions[flag])
            action.help = _first_sentence(action.help)
            formatter.add_argument(action)
        formatter.end_section()
        formatter.add_text(self.epilog)
        return formatter.format_help()


class _HelpAll(argparse.Action):
    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        print(parser.format_all_help(), end="")
        parser.exit()


def _first_sentence(text: str | None) -> str:
    return re.split(r"(?<=\.) ", text or "")[0]
