"""The parts of a report that go into a paper, as running text."""

from collections.abc import Iterable, Iterator

from bgms.report.blocks import Block, Heading, Items, Paragraph
from bgms.terminal import escape_controls

METHODS, RESULTS, CODE = "Methods", "Results paragraph", "Code"


def results(findings: Iterable[Block], opening: str) -> Iterator[Block]:
    """The lines of the findings, with a paragraph for each list. A heading runs into its own."""
    lead = [opening]
    for block in findings:
        if isinstance(block, Heading):
            lead.append(f"{block.text}.")
        elif isinstance(block, Items):
            yield Paragraph(" ".join([*lead, *block.lines]))
            lead = []


def plain(blocks: Iterable[Block]) -> str:
    """The headings, paragraphs and lists, with a line for each and an empty one between."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{escape_controls(block.text)}\n")
        elif isinstance(block, Paragraph):
            parts.append(f"{escape_controls(block.text)}\n\n")
        elif isinstance(block, Items):
            parts += [*(f"{escape_controls(line)}\n" for line in block.lines), "\n"]
    return "".join(parts).removesuffix("\n")
