"""A drawing as SVG for a page, with unseen shapes that point to the rows of its tables."""

import io
from functools import partial
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
from markupsafe import Markup

from bgms.plots import Drawing
from bgms.plots.canvas import Spots
from bgms.report.blocks import row_id

_XLINK = "{http://www.w3.org/1999/xlink}href"
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# For what is drawn as an image.
_DPI = 200
_MOST_SPOTS = 10_000


def inline(drawing: Drawing, names: pd.Index, number: int) -> Markup:
    """`number` keeps the ids of this figure apart from those of the others."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": str(number)}):
        drawing.figure.savefig(file := io.StringIO(), format="svg", dpi=_DPI, metadata=_NO_METADATA)
    root = ElementTree.fromstring(file.getvalue())
    for element in root.iter():
        # In HTML the namespace goes without saying.
        element.tag = element.tag.rpartition("}")[2]
        if _XLINK in element.attrib:
            element.set("href", element.attrib.pop(_XLINK))
        if element.tag == "g":
            element.attrib.pop("id", None)
    for parent in root.findall(".//style/.."):
        root.remove(parent)
    width = root.attrib.pop("width").removesuffix("pt")
    root.attrib.pop("height")
    root.set("style", f"--points: {width}")
    for spots in drawing.spots:
        if len(spots.paths) <= _MOST_SPOTS:
            root.append(_targets(spots, names))
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _targets(spots: Spots, names: pd.Index) -> ElementTree.Element:
    figure = spots.ax.figure
    pixels = spots.ax.transData.transform(spots.paths.reshape(-1, 2))
    points = (pixels * [1, -1] + [0, figure.bbox.height]) * 72 / figure.dpi
    paths = points.reshape(spots.paths.shape).round(1)
    group = ElementTree.Element("g", {"class": "spots", "stroke-width": f"{2 * spots.radius:.1f}"})
    ends = (names.get_indexer(end).tolist() for end in (spots.a, spots.b))
    rows = map(partial(row_id, origin=spots.origin), *ends)
    for row, path in zip(rows, paths, strict=True):
        if len(path) == 1:
            shape = {"cx": str(path[0, 0]), "cy": str(path[0, 1]), "r": f"{spots.radius:.1f}"}
        else:
            steps = np.unique(np.linspace(0, len(path) - 1, 9).astype(int))
            shape = {"points": " ".join(f"{x},{y}" for x, y in path[steps])}
        tag = "circle" if len(path) == 1 else "polyline"
        ElementTree.SubElement(group, tag, {"data-row": row, **shape})
    return group
