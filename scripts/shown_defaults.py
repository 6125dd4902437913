"""Makes the manual's API reference show each default's value, and not the code that looks it up.

The crate holds the defaults, so the source has `MODEL["margins"]` where a reader needs `'auto'`.
"""

import inspect
import pkgutil
from typing import Any

import griffe


class ShownDefaults(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        # Griffe keeps a literal as text, and anything that must be evaluated as an expression.
        looked_up = [item for item in func.parameters if isinstance(item.default, griffe.Expr)]
        if looked_up:
            actual = inspect.signature(pkgutil.resolve_name(func.path)).parameters
            for item in looked_up:
                value = repr(actual[item.name].default)
                # A dataclass has "<factory>", which says less than the source does.
                if not value.startswith("<"):
                    item.default = value
