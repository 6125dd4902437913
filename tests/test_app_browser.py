"""The page of ``bgms app`` in a real browser, which is found as for the report's tests.

The tests share a server, which remembers edits by the names of columns. So each has its own names.
"""

import functools
import http.server
import threading
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import bgms
from bgms.app.guards import MOST_BYTES
from bgms.cli import main
from bgms.jobs.analysis import AnalysisJob
from tests.served import IS_SERVED_HERE, as_typed_there, export, serving
from tests.studies import study
from tests.systems import WINDOWS
from tests.test_browser import BROWSER, REQUIRED

pytestmark = [
    pytest.mark.skipif(not (BROWSER or REQUIRED), reason="needs Chromium"),
    pytest.mark.filterwarnings("ignore::bgms.BgmsWarning"),
]
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("temporary")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    assert BROWSER, f"{REQUIRED} is not installed"
    # As after DNS rebinding, this name leads to the test's own server.
    rebound = "--host-resolver-rules=MAP rebound.test 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=BROWSER, args=[rebound, "--no-proxy-server"]
        )


@pytest.fixture
def page(browser, server, tmp_path, monkeypatch):
    """The page. It must ask for nothing from elsewhere, complain of nothing and open no dialog."""
    monkeypatch.chdir(tmp_path)
    events = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        for kind in ("console", "weberror", "dialog"):
            context.on(kind, lambda event: events.append(event))
        own = (server.address, "data:")
        context.on("request", lambda request: request.url.startswith(own) or events.append(request))
        yield opened(context, server)
    assert events == []


def opened(context, server):
    page = context.new_page()
    page.goto(server.address)
    settle(page)
    return page


def settle(page):
    page.wait_for_function("() => document.body.ariaBusy === 'false'")


def control(page, label):
    return page.get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def row(page, name):
    return page.locator(".row").filter(has=control(page, f"Role of {name}"))


def upload(page, name, table=None):
    if table is not None:
        table.to_csv(name, index=False)
    page.get_by_label("Choose a file").set_input_files(name)
    settle(page)


def ask(page, question, draws=60):
    page.get_by_role("radio", name=question).check()
    page.get_by_text("More settings").click()
    page.get_by_label("Seed").fill("7")
    page.get_by_label("Draws from each chain").fill(str(draws))


def run(page):
    press(page, "Run")
    wait_for_the_end(page)


def wait_for_the_end(page):
    settle(page)
    page.wait_for_function("() => !document.querySelector('#run').hidden")


def downloaded(page):
    """The fit of the folder that is downloaded, whose report is the one that the page shows."""
    expect(page.locator("#earlier")).to_be_hidden()
    assert page.locator(".refusal:visible").all_inner_texts() == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the results").click()
    zipfile.ZipFile(download.value.path()).extractall("download")
    (folder,) = Path("download").iterdir()
    title = page.frame_locator("iframe").locator("h1").inner_text()
    assert f"<h1>{title}</h1>" in (folder / "report.html").read_text(encoding="utf-8")
    assert [file for file in folder.rglob("*.*") if b"Quixote" in file.read_bytes()] == []
    return bgms.load(folder / "fit.nc")


@pytest.fixture
def assert_repeated(monkeypatch):
    """Checks that the command and the Python on the page give the draws of the page's fit."""
    fits = []
    monkeypatch.setattr(AnalysisJob, "deliver", lambda _, fit, __: fits.append(fit))

    def check(page, fit):
        page.get_by_text("Repeat this analysis").click()
        with page.expect_download() as download:
            page.locator("#run-codebook").click()
        download.value.save_as(download.value.suggested_filename)
        command, python = (page.locator(part).inner_text() for part in ("#command", "#python"))
        assert (
            next(Path("download").glob("*/repeat/command.txt")).read_text("utf-8").strip()
            == command
        )
        assert main(as_typed_there(command)[1:]) == 0
        exec(python, {})
        assert len(fits) == 2
        for again in fits:
            assert again.settings == fit.settings
            for name in fit.posterior.schema.blocks | fit.posterior.schema.families:
                # Another system rounds differently, so its chains take another path.
                assert again.draws(name).equals(fit.draws(name)) or not IS_SERVED_HERE, name

    return check


def test_one_network_after_a_refusal_and_its_repair(page, assert_repeated):
    table = export("mood")
    order = ["poor", "fair", "good"]
    table["sleep"] = pd.cut(table["age"], 3, labels=order).astype(str).mask(table.index < 5, "eh?")
    upload(page, "-my survey.csv", table)
    expect(row(page, "mood1")).to_contain_text("taken for no answer")
    assert row(page, "mood1").locator(".bars").get_attribute("aria-label") == "; ".join(
        f"{answer}: {(table['mood1'] == answer).sum()} rows" for answer in range(4)
    )
    control(page, "Role of sleep").select_option("In the network")
    ask(page, "One network")
    page.get_by_label("Missing answers").select_option("impute")
    page.get_by_label("Check whether the verdicts depend on the prior").check()
    run(page)
    expect(row(page, "sleep").locator(".refusal")).to_contain_text("“Order of answers”")
    expect(row(page, "sleep")).to_be_focused()
    assert page.locator(".row .refusal:visible").count() == 1

    press(page, "Edit sleep")
    control(page, "No answer: eh?").check()
    for button in ("Reverse the order", "Move up poor", "Move up poor"):
        settle(page)
        press(page, button)
    settle(page)
    expect(control(page, "Move up poor")).to_be_focused()
    expect(row(page, "sleep")).to_contain_text("From low to high: poor < fair < good.")
    expect(row(page, "sleep").locator(".refusal")).to_be_hidden()
    run(page)
    fit = downloaded(page)
    assert list(fit.variables.index) == ["mood1", "mood2", "mood3", "sleep"]
    assert list(fit.codebook.loc["sleep", ["levels", "missing_values"]]) == [
        " < ".join(order),
        "eh?",
    ]
    assert (fit.settings["na_action"], fit.settings["seed"]) == ("impute", 7)
    report = page.frame_locator("iframe")
    expect(report.locator("#methods")).to_contain_text("To check the prior")
    expect(report.locator("#code > pre")).to_contain_text("--prior-sensitivity")
    assert_repeated(page, fit)


def test_groups_from_the_second_sheet_of_a_workbook(page, assert_repeated):
    table = export("worry")
    with pd.ExcelWriter("survey.xlsx") as book:
        export("pilot", 30).to_excel(book, sheet_name="Pilot", index=False)
        table.assign(site=table["site"][3:]).to_excel(book, sheet_name="Main study", index=False)
    upload(page, "survey.xlsx")
    page.locator("#reading").get_by_role("combobox", name="Sheet").select_option("Main study")
    expect(page.locator("#file-status")).to_contain_text("240 rows")
    ask(page, "Groups")
    page.get_by_label("Column of groups").select_option("site")
    page.get_by_role("checkbox", name="Leiden (").uncheck()
    page.get_by_label("Name of group Gent, Oost").fill("Ghent")
    page.get_by_label("Smallest line that is drawn").fill("0.05")
    page.keyboard.press("Tab")
    run(page)
    fit = downloaded(page)
    assert list(fit.groups) == ["Delft", "Ghent"]
    expect(page.locator("body")).to_contain_text("--minimum 0.05")
    assert_repeated(page, fit)


def test_moderators_with_names_that_stay_text(page, assert_repeated):
    names = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "__proto__"]
    table = export("x").set_axis(["id", "started", "возраст", "site", *names], axis="columns")
    table["site"] = table["site"].map({"Delft": "<i>a</i>"}).fillna("{{ 1 }}")
    # No file of Windows can have angle brackets in its name.
    file = "<i>it's.csv" if IS_SERVED_HERE and not WINDOWS else "&amp;it's.csv"
    table.to_csv(file, index=False, sep=";", encoding="cp1251")
    upload(page, file)
    page.locator("#reading").evaluate("part => part.open = true")
    page.get_by_role("combobox", name="Encoding").select_option("Cyrillic")
    expect(page.locator(".name b")).to_have_text(list(table.columns))
    press(page, "Edit site")
    press(page, "Edit __proto__")
    row(page, "__proto__").get_by_label("Wording").fill("<u>sad</u>")
    page.keyboard.press("Tab")
    press(page, "Use wordings as labels")
    expect(row(page, "__proto__").get_by_label("Label")).to_have_value("<u>sad</u>")
    ask(page, "Moderators")
    for name in ("возраст", "site"):
        page.get_by_label("Column of a moderator").select_option(name)
        press(page, "Add")
    page.get_by_label("Also their product").check()
    run(page)
    fit = downloaded(page)
    assert [one.name for one in fit.posterior.moderators][:2] == ["возраст", "site"]
    assert len(fit.posterior.moderators) == 3
    expect(page.frame_locator("iframe").locator("#findings")).to_contain_text("simulated from")
    assert list(fit.variables.index) == names
    assert set(row(page, "site").locator("tbody th").all_inner_texts()) == set(table["site"])
    expect(page.frame_locator("iframe").locator("main")).to_contain_text("<u>sad</u>")
    assert page.locator("body :is(script, i, u), main img").count() == 0
    assert_repeated(page, fit)


def test_a_diary_goes_on_while_its_tab_is_closed(page, server, assert_repeated):
    content = study("diary").drop(columns="alone").round(2).to_csv(index=False)
    Path("diary.csv").write_text(content, "utf-8")
    files = """text => {
        const dragged = new DataTransfer();
        dragged.items.add(new File([text], "diary.csv"));
        return dragged;
    }"""
    page.dispatch_event("#drop", "drop", {"dataTransfer": page.evaluate_handle(files, content)})
    expect(page.get_by_role("radio", name="Over time")).to_be_checked()
    for role, name in {"person": "id", "day": "day", "time": "beep"}.items():
        expect(page.locator(f"select[data-role={role}]")).to_have_value(name)
    ask(page, "Over time")
    page.get_by_label("Column of a moderator").select_option("age")
    press(page, "Add")
    press(page, "Run")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.close()
    wait_for_the_end(page := opened(page.context, server))
    fit = downloaded(page)
    assert list(fit.networks) == ["temporal", "contemporaneous", "between"]
    assert fit.settings["moderators"] == ["age"]
    assert_repeated(page, fit)


def test_a_reload_keeps_the_edits_and_the_job_which_can_be_cancelled(page, server):
    upload(page, "long.csv", export("item", 2000, 20))
    page.get_by_label("Find columns").fill("item2")
    page.get_by_label("Select all columns shown").check()
    page.get_by_label("Role of the selected columns").select_option("Left out")
    ask(page, "One network", draws=50_000)
    before = server.kept_files()
    press(page, "Run")
    expect(page.locator("#task")).to_have_text("Sampling")
    page.reload()
    expect(page.locator("#task")).to_have_text("Sampling")
    page.wait_for_function("() => document.querySelector('progress').value > 0")
    expect(control(page, "Role of item20")).to_have_value("unused")
    expect(page.get_by_label("Draws from each chain")).to_have_value("50000")
    press(page, "Cancel")
    expect(page.locator("#plan")).to_have_text("Cancelled. One network of 18 variables.")
    assert server.kept_files() == sorted([*before, server.state()["runs"][-1]["codebook"]])


def test_codes_are_copied_to_a_range_of_columns_and_a_second_tab_catches_up(page, server):
    upload(page, "range.csv", export("scale", items=4))
    other = opened(page.context, server)
    control(page, "Select scale3").click()
    control(page, "Select scale1").click(modifiers=["Shift"])
    press(page, "Edit scale1")
    control(page, "No answer: 3").check()
    press(page, "Copy to the selected columns")
    settle(page)
    other.evaluate("() => document.dispatchEvent(new Event('visibilitychange'))")
    for tab in (page, other):
        found = tab.locator("[data-role=variable] .distribution small")
        expect(found).to_contain_text(["0 to 2", "0 to 2", "0 to 2", "0 to 3"])


def test_it_works_by_keyboard_in_a_narrow_window(page):
    def tab_to(target, key="Tab"):
        """Whatever has the focus on the way is in sight, and under no bar."""
        for _ in range(60):
            page.keyboard.press(key)
            has_arrived, is_seen = target.evaluate("""target => {
                const focused = document.activeElement, box = focused.getBoundingClientRect();
                const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
                const top = document.elementFromPoint(x, y);
                return [focused === target, (focused.closest("label") ?? focused).contains(top)];
            }""")
            assert is_seen, page.evaluate("() => document.activeElement.outerHTML")
            if has_arrived:
                return
        pytest.fail(f"The keyboard does not reach {target}.")

    page.set_viewport_size({"width": 320, "height": 640})
    export("a_long_name_with_no_space_at_which_to_break_").to_csv("keys.csv", index=False)
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_label("Choose a file"))
        page.keyboard.press("Space")
    chooser.value.set_files("keys.csv")
    expect(page.locator("#file-status")).to_contain_text("keys.csv: 240 rows")
    tab_to(control(page, "Role of age"))
    page.keyboard.press("ArrowDown")
    tab_to(control(page, "Edit site"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("radio", name="One network"))
    page.keyboard.press("ArrowDown")
    settle(page)
    tab_to(page.get_by_label("Column of groups"))
    for _ in range(4):
        page.keyboard.press("ArrowDown")
    plan = "Networks of 3 variables, compared between the groups of “site”, adjusted for “age”."
    expect(page.locator("#plan")).to_have_text(plan)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 320
    tab_to(control(page, "Select id"), "Shift+Tab")
    tab_to(page.locator("#run"))
    page.keyboard.press("Enter")
    expect(page.locator("#cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#run")).to_be_focused()


def test_a_file_past_the_limit_is_not_sent(page, server):
    with Path("large.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    revision = server.state()["revision"]
    upload(page, "large.csv")
    expect(page.locator("#notice")).to_contain_text("large.csv is larger than the 200 MB")
    assert server.state()["revision"] == revision


def test_the_browser_gets_nothing_without_the_token_or_under_another_name(browser, server):
    with browser.new_page() as page:
        assert page.goto(f"http://127.0.0.1:{server.port}/").status == 403
        expect(page.locator("body")).to_contain_text("Open the whole address")
        assert page.goto(f"http://rebound.test:{server.port}{server.path}").status == 403


def test_another_site_can_neither_post_nor_frame_even_with_the_token(browser, server, tmp_path):
    (tmp_path / "index.html").write_text(f"<iframe src='{server.address}'></iframe>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    before = server.state()["revision"]
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site,
        browser.new_page() as page,
    ):
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        assert page.frame_locator("iframe").locator("#drop").count() == 0
        post = "to => fetch(to, {method: 'POST', mode: 'no-cors', body: 'a,b'}).catch(() => {})"
        page.evaluate(post, f"{server.address}file?name=planted.csv")
        site.shutdown()
    assert server.state()["revision"] == before
