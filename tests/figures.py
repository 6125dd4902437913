"""What a reader would object to in a figure."""

from itertools import combinations

from matplotlib.text import Text


def visible_texts(figure):
    figure.draw_without_rendering()
    unseen = set()
    for ax in figure.findobj(lambda artist: hasattr(artist, "xaxis")):
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks()
            shown = [tick for tick in ticks if low - 1e-9 <= tick.get_loc() <= high + 1e-9]
            labels = {text for tick in shown for text in (tick.label1, tick.label2)}
            kept = labels | {axis.label, axis.get_offset_text()}
            unseen |= set(axis.findobj(Text)) - (
                kept if ax.axison and axis.get_visible() else set()
            )
    texts = set(figure.findobj(Text)) - unseen
    return [text for text in texts if text.get_visible() and text.get_text().strip()]


def faults(figure):
    """The texts that are under 7 points, cut off by the page, or on top of each other."""
    figure.set_dpi(288)
    boxes = [(text, text.get_window_extent()) for text in visible_texts(figure)]
    page = figure.bbox.padded(1)
    return [
        *(f"small: {text.get_text()}" for text, _ in boxes if text.get_size() < 7),
        *(
            f"cut: {text.get_text()}"
            for text, box in boxes
            if not (page.contains(*box.min) and page.contains(*box.max))
        ),
        *(
            f"overlap: {a.get_text()} | {b.get_text()}"
            for (a, first), (b, second) in combinations(boxes, 2)
            if first.overlaps(second)
        ),
    ]
