"""A report in a real browser.

These tests are skipped if there is none, unless BGMS_BROWSER names the one that must be used.
"""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import bgms

REQUIRED = os.environ.get("BGMS_BROWSER")
BROWSER = next(
    filter(None, map(shutil.which, [REQUIRED] if REQUIRED else ["chromium", "google-chrome"])), None
)
NAMES = ["<script>", "$a_$", '"><img src=//x>', "</svg>&amp;", "睡眠"]
TITLE = "</title><b>{{ 1 }}"

pytestmark = [
    pytest.mark.skipif(not (BROWSER or REQUIRED), reason="needs Chromium"),
    pytest.mark.filterwarnings("ignore::bgms.BgmsWarning"),
]


@pytest.fixture(scope="module")
def fit():
    table = bgms.datasets.anes96()[["selfLR", "PID", "ClinLR", "educ", "vote"]][:400]
    return bgms.bgm(
        table.set_axis(NAMES, axis=1), iter=100, chains=2, seed=1, display_progress=False
    )


@pytest.fixture(scope="module")
def opened(fit, tmp_path_factory):
    """The page, and everything that it asked for or complained of."""
    assert BROWSER, f"{REQUIRED} is not installed"
    path = tmp_path_factory.mktemp("browser") / "report.html"
    address = fit.report(path, title=TITLE, groups={"<i>$": NAMES[:2], "_b": NAMES[2:]}).as_uri()
    events = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(offline=True)
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on(
            "request",
            lambda own: own.url == address or own.url.startswith("data:") or events.append(own),
        )
        page.goto(address)
        yield page, events


@pytest.fixture
def page(opened):
    page, events = opened
    yield page
    assert events == []


def column(page, place):
    return page.locator(f"#evidence tbody tr:visible td:nth-child({place})").all_inner_texts()


def tip(page):
    terms, values = (page.locator(f"#tip:visible {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(terms, values, strict=True))


def point_at(page, element):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_names_show_as_they_were_typed(page):
    assert page.title() == page.locator("h1").inner_text() == TITLE
    assert page.locator("#data td:first-child").all_inner_texts() == NAMES * 2
    for figure in ("#network figure >> nth=0", "#evidence figure >> nth=0"):
        drawn = "".join(page.locator(figure).locator("text").all_text_contents())
        assert [name for name in NAMES if name.replace(" ", "") not in drawn.replace(" ", "")] == []
    assert "<i>$" in page.locator("#network text").all_text_contents()
    assert [page.locator(tag).count() for tag in ("script", "img", "b", "i")] == [1, 0, 0, 0]


def test_pointing_at_what_is_drawn_gives_its_numbers(fit, page):
    network = page.locator("#network svg").first
    strongest = fit.edges(scale="standardized").nlargest(1, "mean").iloc[0]
    # Edges are drawn from the lightest up.
    positive = len(fit.edges().query("verdict == 'present' and mean > 0"))
    point_at(page, network.locator("path[style*='fill: none'][style*='#0072b2']").nth(positive - 1))
    assert [tip(page)[name] for name in ("Variable", "With", "Standardised weight", "Verdict")] == [
        *(strongest["a"], strongest["b"], f"{strongest['mean']:.3f}", "present")
    ]
    for name, strength in fit.centrality(scale="standardized")["mean"].items():
        point_at(page, network.locator(".spots circle").nth(NAMES.index(name)))
        assert [tip(page)["Variable"], tip(page)["Strength"]] == [name, f"{strength:.2f}"]

    cells = page.locator("#evidence image").first
    cells.scroll_into_view_if_needed()
    box = cells.bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 0.9 * box["height"])
    assert [tip(page)["Variable"], tip(page)["With"]] == [NAMES[1], NAMES[4]]
    page.mouse.move(1, 1)
    assert tip(page) == {}


def test_the_table_sorts_and_filters(fit, page):
    edges = fit.edges()
    heading = page.locator("#evidence button:text-is('BF')")
    for ascending in (False, True):
        heading.click()
        wanted = edges.sort_values("log_bf", ascending=ascending)
        assert [column(page, 1), column(page, 2)] == [list(wanted["a"]), list(wanted["b"])]
    page.get_by_label("Filter by variable").fill("</SVG")
    assert len(column(page, 1)) == 4
    page.get_by_label("Filter by verdict").select_option("present")
    count = len(edges.query("(a == @NAMES[3] or b == @NAMES[3]) and verdict == 'present'"))
    assert 0 < count < 4
    assert page.locator("output").inner_text() == f"{count} of 10 pairs"
    assert len(column(page, 1)) == count


def test_it_prints_within_the_page(page):
    page.emulate_media(media="print")
    # A4, less its margins.
    page.set_viewport_size({"width": 680, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    assert not page.locator("nav").is_visible()
