"""The command and the Python that repeat an analysis, where its file and its codebook are."""

from collections.abc import Iterator

from bgms.app.questions import Analysis
from bgms.data.codebook.cells import joined
from bgms.terminal import command_line

_FOLDER = "results"


def command(analysis: Analysis) -> str:
    keywords = analysis.keywords_with(analysis.codebook_name)
    flat = keywords.pop("reading", {}) | keywords.pop("options") | keywords | {"out": _FOLDER}
    file = f"./{name}" if (name := analysis.file_name).startswith("-") else name
    words = ["bgms", analysis.question.command, file]
    words += [word for keyword, value in flat.items() for word in _flag(keyword, value)]
    return command_line(words)


def python(analysis: Analysis) -> str:
    keywords = analysis.keywords_with(analysis.codebook_name)
    lines = [
        *("import bgms", "", f"job = bgms.{analysis.question.job.__name__}("),
        *(f"    {path!r}," for path in (analysis.file_name, _FOLDER)),
        *(f"    {keyword}={value!r}," for keyword, value in keywords.items()),
        *(")", "fit = job.run().result"),
    ]
    return "\n".join(lines)


def _flag(keyword: str, value: object) -> Iterator[str]:
    # The codebook has the moderators, so only their product is left for a flag.
    if keyword == "moderators" and isinstance(value, list):
        keyword, value = "product", list(value[-1])
    if isinstance(value, dict):
        value = [f"{key}={entry}" for key, entry in value.items()]
    name = keyword.replace("_", "-")
    text = joined(value, ",") if isinstance(value, list) else str(value)
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
    elif text.startswith("-"):
        yield f"--{name}={text}"
    else:
        yield from (f"--{name}", text)
