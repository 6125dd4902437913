"""Checks what import-linter and ruff cannot: the direction of the crate's imports, that each of
its type names has one meaning, and that no Python module imports another's private names."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
# The runner samples any model, so it names none.
CONCRETE_MODEL = re.compile(r"\b(omrf|ggm|mixed|conditional|discrete)::")
# An alias that is indented is an associated type.
TYPE_DEFINITION = re.compile(r"^(?:pub\S* )?(?:type| *struct| *enum|trait) (\w+)", re.MULTILINE)
# These may name every model.
ENTRY_POINTS = (
    *("bgms/src/lib.rs", "bgms-py/src/lib.rs"),
    *("bgms/__init__.py", "bgms/_core.pyi", "bgms/loading.py", "cli/__init__.py"),
    *("app/questions.py", "jobs/report.py", "r/messages.py"),
)
# For each model: the words that name it, and the folders and files that may use them.
MODELS = {
    "comparisons": (
        r"\b(Comparison\w*|(a|the) comparison|bgm_compare)\b|\.comparison\b",
        r"/(compare|contrasts|stored)/|/(compare|comparison|format_[12])\.|/settings/mod|/fit/model",
    ),
    "moderators": (r"\b[Mm]oderat(or|ed|ion)", r"^(?!.*/(mcmc|results|storage)/)"),
    "the temporal model": (
        r"\b(Temporal\w*|Occasions|StudyDesign)\b|bgms\.temporal\b|\btemporal::|[\"']temporal[\"']",
        r"/temporal[/.]|bgms-py/src/(kinds|moderation|timing)\.|/cli/(codebook|power)\.",
    ),
}


def model_faults(root: Path) -> Iterator[str]:
    """Shared code has no case for a model. A message may point to its function or its command."""
    for file in sorted([*root.glob("crates/*/src/**/*.rs"), *root.glob("python/bgms/**/*.py")]):
        path, text = file.relative_to(root).as_posix(), file.read_text(encoding="utf-8")
        for model, (words, places) in MODELS.items():
            is_allowed = re.search(places, path) or path.endswith(ENTRY_POINTS)
            if not is_allowed and (found := re.search(words, text)):
                yield f"{file} knows of {model}: {found[0]}"


def crate_faults(source: Path) -> Iterator[str]:
    """Outside tests, a module uses only those that lib.rs declares before it."""
    order = re.findall(r"^(?:pub )?mod (\w+);", _code(source / "lib.rs"), re.MULTILINE)
    for file in sorted(source.rglob("*.rs")):
        path = file.relative_to(source).with_suffix("").parts
        if path[0] not in order or path[-1].endswith("tests"):
            continue
        code, depth = _code(file), len(path) - (path[-1] == "mod")
        for used in sorted(
            set(re.findall(rf"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{)", code))
        ):
            if used not in order[: order.index(path[0]) + 1]:
                yield f"{file} uses crate::{used}, which is not a module that comes before it"
        if path[0] == "mcmc" and (found := CONCRETE_MODEL.search(code)):
            yield f"{file} names the model {found[1]}"


def repeated_types(source: Path) -> Iterator[str]:
    """No type name is defined twice, apart from tests, the frozen readers and associated types."""
    first: dict[str, Path] = {}
    for file in sorted(source.rglob("*.rs")):
        if not file.stem.endswith("tests") and "stored" not in file.relative_to(source).parts:
            for name in TYPE_DEFINITION.findall(_code(file)):
                if first.setdefault(name, file) != file:
                    yield f"{file} defines the type {name}, and so does {first[name]}"


def _code(file: Path) -> str:
    """Without comments, and without the tests at the end."""
    text = file.read_text(encoding="utf-8").partition("#[cfg(test)]\nmod tests {")[0]
    return re.sub(r"//.*", "", text)


def package_faults(package: Path) -> Iterator[str]:
    for file in sorted(package.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
                for name in ".".join(names).split("."):
                    if re.fullmatch(r"_(?!_|core$)\w+", name):
                        yield f"{file}:{node.lineno} imports the private name {name}"


if __name__ == "__main__":
    crate, package = ROOT / "crates/bgms/src", ROOT / "python/bgms"
    faults = [*crate_faults(crate), *repeated_types(crate), *package_faults(package)]
    faults += model_faults(ROOT)
    sys.exit("\n".join(faults) or None)
