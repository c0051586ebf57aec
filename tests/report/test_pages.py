"""The site's pages in a browser, on a made-up history whose truth is known."""

import csv
import re
import shutil
import xml.etree.ElementTree as ElementTree
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from opperf_lib.archive import explanations
from opperf_lib.archive.verdict_files import Span
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.explanation import Explanation
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.report import output
from tests.examples import comparison, result
from tests.report.histories import History

pytestmark = pytest.mark.xdist_group("site")

RELEASES = ("1.0", "1.1", "1.2", "1.3", "1.4")
TINY = ("abs/1", "cos/1", "exp/1", "log/1")
CAUSE = "It runs the <b>fallback</b> kernel."
MILLISECONDS = {
    ("relu/big", Metric.TIME_BACKWARD): (1, 2.66, 2.66, 2.66, 12),
    ("relu/small", Metric.TIME_BACKWARD): (1, 3, 3, 3, 3),
    "relu/big": (1, 1, 1, 1, 1),
    "Pooling/max2d": (1, 1, 6.5, 6.5, 6.5),
    "tanh/big": (1, 1.74, 1.5, 1.2, 0.97),
    "elemwise_mul/big": (1, 1.5, 1.5, 1.18, 1.18),
    "sum/axis1": (1, 1, 1, 1, 1.1),
    "softmax/big": (41.53, 41.53, 41.53, 1, 1),
    "add_n/=four": (1, 1, 1, 1, 1),
    "sin/big": (1, 1, 1, None, None),
    "mine/never": (None,) * 5,
    "model/resnet": (20, 20, 10, 10, 13),
    **dict.fromkeys(TINY, (0.01, 0.01, 0.01, 0.01, 0.015)),
}


def made_up(folder, names=RELEASES, milliseconds=MILLISECONDS):
    times = {key: [value and value / 1000 for value in row] for key, row in milliseconds.items()}
    return History(folder, names, times).measure()


def explain(history, verdicts, one, summary):
    explained = explanations.StoredExplanation(
        base=verdicts.base,
        head=verdicts.head,
        environment="plain",
        comparison=replace(verdicts.comparison, results=(one,)),
        explanation=Explanation(case=one.case, metric=one.metric, summary=summary),
    )
    explanations.save(history.results, explained)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    history = made_up(tmp_path_factory.mktemp("pages")).judge_steps()
    pooling = history.judge("1.1", "1.2", features=(("BLAS",), ("BLAS", "MKLDNN")))
    history.judge("1.3", "1.4", instead=[result("add_n/=four", 1.08, verdict=Verdict.UNSURE, interval=(0.9, 1.3))])
    history.judge(
        "1.0", "1.4", Span.NOW, only=["relu/big", "relu/small", "tanh/big", "elemwise_mul/big", "model/resnet"]
    )
    history.judge("1.1", "1.4", Span.NOW, only=["Pooling/max2d"])
    explain(history, pooling, result("Pooling/max2d", 6.5), CAUSE)
    return history


@pytest.fixture(scope="module")
def site(history):
    return history.publish()


@pytest.fixture(scope="module")
def with_variants(tmp_path_factory):
    history = made_up(tmp_path_factory.mktemp("variants"), RELEASES[:2], {"relu/big": (1, 1)}).judge_steps()
    history.times = {("relu/big", Metric.TIME_FORWARD): (0.002, 0.004)}
    return history.measure("plain-no-onednn").judge_steps("plain-no-onednn").publish()


def visit(page, site, address="index.html"):
    page.goto(f"{site.as_uri()}/{address}")


def is_in_view(page, locator):
    box, window = locator.bounding_box(), page.viewport_size
    return 0 <= box["x"] <= window["width"] - box["width"] and box["y"] + box["height"] <= window["height"]


def test_the_first_screen_has_the_problems_as_they_stand_and_the_models(page, site):
    visit(page, site)
    rows = page.locator("#open .problems > li")
    expect(rows.locator("> .what > .summary")).to_contain_text(
        ["broke in 1.3", "never run", "12.00× slower than in 1.0", "6.50× slower than in 1.1"]
    )
    expect(rows.nth(2)).to_contain_text("4.51× in 1.4, 2.66× in 1.1")
    expect(rows.nth(3)).to_contain_text("In 1.2 the build gained MKLDNN")
    expect(page.locator("#models li")).to_contain_text(
        re.compile(r"resnet\s+13 ms\s+▲\s1.30×.*1.3\s+▼\s0.65×.*1.0", re.S)
    )
    assert all(is_in_view(page, part) for part in (rows.nth(3), page.locator("#models")))
    rows.nth(3).get_by_role("link", name="Evidence").click()
    expect(page.locator("body")).to_contain_text(CAUSE)


def test_a_cause_names_its_step_or_its_result_where_the_row_stands_for_several(page, tmp_path):
    history = made_up(tmp_path, RELEASES[:3], {"relu/big": (1, 2, 10), "relu/small": (1, 1, 1.5)}).judge_steps()
    explain(history, history.judge("1.1", "1.2"), result("relu/big", 5), CAUSE)
    history.judge("1.0", "1.2", Span.NOW, only=["relu/big"])
    visit(page, site := history.publish())
    expect(page.locator("#open .cause")).to_contain_text(f"From 1.1 to 1.2: {CAUSE}")
    visit(page, site, "changes.html")
    expect(page.locator(".cause")).to_contain_text(f"relu/big, forward time: {CAUSE}")


def test_each_row_says_how_it_stands_and_opens_to_all_its_results(page, site):
    visit(page, site)
    rows = page.locator("#open .findings > li")
    expect(rows.filter(has_text="elemwise_mul")).to_contain_text(re.compile("1.50× in 1.1.*Now 1.18×", re.S))
    expect(rows.filter(has_text="slight enough")).to_contain_text(["sum/axis1"])
    expect(page.locator("#fixed")).to_contain_text("Fixed by 1.4, which is 0.97× (0.95 to 0.99) against 1.0")
    page.get_by_text("3 more with this step and cause: Every call costs about 5 µs more in 1.4").click()
    expect(rows.filter(has_text="Every call").locator("a[href^=operator]:visible")).to_contain_text(sorted(TINY))
    visit(page, site, "changes.html#1.1")
    relu = page.locator(":target li", has_text="relu up to 3.00× slower")
    expect(relu.locator("> .what")).to_contain_text("relu/small, backward time. Now 3.00×")
    expect(relu.locator("> .figure b")).to_have_text("3.00×")


def test_what_is_not_measured_says_so(page, tmp_path):
    visit(page, made_up(tmp_path, milliseconds={"tanh/big": (1, 2, 1, 1, 1)}).judge_steps().publish())
    expect(page.locator("#unmeasured")).to_contain_text("1 open problem not measured on the newest revision")
    expect(page.locator("#open")).to_contain_text("Not measured against 1.0 since 1.1, when it was 2.00×")
    expect(page.locator("#open")).not_to_contain_text("Now 1")


@pytest.mark.lengthy
def test_unsure_results_are_listed_with_what_would_settle_them(page, site):
    visit(page, site)
    expect(page.locator("#unsure")).to_contain_text("add_n/=four")
    page.locator("#unsure").get_by_role("link", name="what would settle").click()
    expect(page.locator("pre")).to_have_text("opperf compare 1.3 1.4 --op add_n/=four --metric time_forward --pairs 60")
    page.get_by_role("link", name="add_n/=four").click()
    expect(page.locator(".chart .scatterlayer .point")).to_have_count(2 * len(RELEASES) + 1)
    expect(page.locator("summary").first).to_contain_text("in 1.4, against 1.3: unsure")


def test_the_headline_and_the_badge_agree_and_are_green_only_when_the_newest_is_cleared(page, site, tmp_path):
    def shown(folder):
        visit(page, folder)
        headline = page.locator("h1").inner_text()[2:].lower()
        badge = (folder / "badge.svg").read_text()
        assert f">{headline}<" in badge
        is_green = page.locator(".answer.better").count() == 1
        assert is_green == ("#1a7336" in badge)
        return headline, is_green

    assert shown(site) == ("10 open regressions, 2 broken cases", False)
    history = made_up(tmp_path, RELEASES[:3], {"relu/big": (1, 1, 1), "sin/big": (1, 1, 1)})
    history.judge("1.0", "1.1")
    assert shown(history.publish()) == ("1.2 is not judged yet", False)
    history.judge("1.1", "1.2", only=["relu/big"])
    assert shown(history.publish()) == ("1.2 is only partly judged", False)
    history.judge("1.1", "1.2")
    assert shown(history.publish()) == ("no open regressions", True)
    history.note("1.2", build_error="no compiler")
    assert shown(history.publish()) == ("1.2 does not build", False)


def test_accepting_one_member_of_a_row_adds_no_regression(page, history):
    accept = [Acceptance("abs", 2, "it checks its input now"), Acceptance("mine", "broken", "it is not ready")]
    visit(page, history.publish(accept))
    expect(page.locator("h1")).to_contain_text("9 open regressions, 1 broken case")
    expect(page.locator("#open")).to_contain_text("2 more with this step and cause: Every call costs about 5 µs more")
    expect(page.locator("#accepted")).to_contain_text("it checks its input now")


def test_the_feed_tells_of_a_fix_and_its_date_never_moves_back(tmp_path):
    def feed(**options):
        tree = ElementTree.parse(history.publish(**options) / "feed.xml")
        return tree.find("{*}updated").text, [title.text for title in tree.findall("{*}entry/{*}title")]

    history = made_up(tmp_path, RELEASES[:3], {"tanh/big": (1, 2, 1), "sin/big": (1, 1, 2)}).judge_steps()
    found, _ = feed()
    accepted, titles = feed(accept=[Acceptance("sin", 3, "exact now")])
    assert accepted > found
    assert titles[0] == "Accepted, 1.2: sin/big, forward time: 2.00× slower than in 1.1 (1 ms to 2 ms)"
    history.judge("1.0", "1.2", Span.NOW)
    fixed, titles = feed()
    assert fixed > accepted
    assert any(title.startswith("Fixed by 1.2: tanh/big") for title in titles)


def test_side_by_side_gives_one_net_result_a_row_in_either_order(page, site):
    visit(page, site, "revisions.html#base=1.0&head=1.4")
    expect(page.locator("#view h2")).to_contain_text(["1.4 against 1.0", "Models", "All "])
    expect(page.locator("#models .net")).to_contain_text("better, 0.65×")
    relu = page.locator("#results tr", has_text="relu/big backward time").locator(".net")
    expect(relu).to_have_text("▲ worse, 12.00× 11.76 to 12.24")
    expect(page.locator("#results tr", has_text="Pooling").locator(".net")).to_contain_text("worse, 6.50×")
    page.locator("#counts").get_by_role("link", name="worse 9").click()
    expect(page.locator("#results tbody tr")).to_have_count(9)
    page.get_by_label("case contains").fill("RELU")
    expect(page.locator("#results tbody tr")).to_have_count(2)
    visit(page, site, "revisions.html#base=1.4&head=1.0")
    expect(relu).to_have_text("▼ better, 0.083× 0.082 to 0.085")
    visit(page, site, "revisions.html#base=1.3&head=1.4")
    expect(relu).to_contain_text("worse, 4.51×")
    expect(page.locator("pre")).to_have_count(0)


def test_side_by_side_leaves_what_no_steps_join_unpaired(page, tmp_path):
    visit(page, made_up(tmp_path, RELEASES[:2], {"relu/big": (1, 2)}).publish(), "revisions.html")
    expect(page.locator("#results .net")).to_have_text("2.00× unpaired")
    expect(page.locator("pre")).to_contain_text("asv continuous 1.0 1.1")


@pytest.mark.lengthy
def test_variants_can_be_chosen_and_set_side_by_side(page, with_variants):
    visit(page, with_variants)
    expect(page.locator("#worst .tag")).to_have_text("no-onednn")
    page.get_by_role("link", name="usual").click()
    expect(page.locator("h1")).to_contain_text("No open regressions")
    visit(page, with_variants, "revisions.html#base=1.1&head=1.1&head_variant=no-onednn")
    expect(page.locator("#results .net")).to_have_text("4.00× unpaired")
    expect(page.locator("pre")).to_contain_text("--head-env MXNET_MKLDNN_ENABLED=0")
    visit(page, with_variants, "operator.html#op=relu&variant=*")
    expect(page.locator(".legendtext")).to_have_text(["usual", "no-onednn"])


def test_search_finds_aliases_labels_and_parts_of_labels(page, site):
    visit(page, site, "operator.html")
    for typed, found in (
        ("ElementWiseSum", "add_n"),
        ("SUM_AXIS", "sum"),
        ("relu/small", "relu"),
        ("max2", "Operators"),
    ):
        page.get_by_label("Find an operator").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(found)
    expect(page.locator("#view a")).to_have_text(["Pooling/max2d"])


def test_a_case_has_a_link_a_table_and_a_download(page, site):
    visit(page, site, "operator.html#op=relu&metric=time_backward")
    page.get_by_role("link", name="relu/big").click()
    expect(page.locator("#view h2")).to_have_text(["relu/big"])
    expect(page.locator("#view")).to_contain_text("opperf compare 1.0 1.1")
    expect(page.locator("#view")).not_to_contain_text("bisect")
    page.get_by_label("metric").select_option("time_forward")
    expect(page).to_have_url(re.compile("metric=time_forward.*case=relu%2Fbig"))

    visit(page, site, "operator.html#op=softmax")
    expect(page.locator("summary").first).to_contain_text("41.53× faster (40.72 to 42.38)")
    page.get_by_text("Values").click()
    expect(page.locator(".values td.figure")).to_have_text(["1 ms", "1 ms", "41.5 ms", "41.5 ms", "41.5 ms"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [float(row["value"]) * 1000 for row in rows] == pytest.approx(MILLISECONDS["softmax/big"])


@pytest.mark.lengthy
def test_an_unknown_name_and_a_failed_load_show_an_error_and_no_data(page, trouble, site, tmp_path):
    damaged = shutil.copytree(site, tmp_path / "site")
    [file] = (file for file in damaged.glob("data/op-*") if "softmax" in file.read_text())
    file.unlink()
    for address, words in (
        ("revisions.html#base=0.9&head=1.4", '"0.9"'),
        ("operator.html#op=relu&dtype=int8", '"int8"'),
        ("operator.html#op=relu&metric=speed", '"speed"'),
        ("operator.html#op=relu&case=relu/huge", '"relu/huge"'),
    ):
        visit(page, damaged, address)
        expect(page.locator("#view > *")).to_have_text([re.compile(f"This address gives {words}")])
    visit(page, damaged, "operator.html#op=tanh")
    expect(page.locator("#view h2")).to_have_text("tanh/big")
    visit(page, damaged, "operator.html#op=softmax")
    expect(page.locator("#view > *")).to_have_text([re.compile("could not be loaded")])
    assert "ERR_FILE_NOT_FOUND" in trouble.pop()


def test_a_report_opens_to_all_its_rows_and_shows_ratios_on_a_phone(phone, tmp_path):
    output.write(comparison(*(result(f"relu/a_long_label_{at}", 2.0 + at) for at in range(15))), tmp_path / "r.html")
    visit(phone, tmp_path, "r.html")
    assert is_in_view(phone, phone.get_by_text("16.00×", exact=True))
    phone.get_by_text("The other 9").click()
    expect(phone.locator("tbody tr:visible")).to_have_count(15)


@pytest.mark.lengthy
def test_on_a_phone_ratios_and_the_newest_revision_are_in_view_and_a_swipe_scrolls(phone, site, tmp_path):
    for name in ("index.html", "changes.html", "unsure.html", "health.html", "revisions.html"):
        visit(phone, site, name)
        expect(phone.locator("main .card").first).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth") == 360, name
    ratio = phone.locator("#results .net").first
    ratio.evaluate("cell => scrollBy(0, cell.getBoundingClientRect().top)")
    assert is_in_view(phone, ratio)

    names = [f"2.{at}.0" for at in range(30)]
    long = made_up(tmp_path, names, {f"relu/{size}": [1] * 30 for size in "abc"}).judge_steps().publish()
    visit(phone, long)
    assert is_in_view(phone, phone.locator(".map thead th").last)
    visit(phone, long, "operator.html#op=relu")
    expect(phone.locator(".chart").first.locator(".xtick").last).to_have_text(names[-1])
    assert is_in_view(phone, phone.locator(".chart").first.locator(".xtick").last)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    chart, touch = phone.locator(".chart").first.bounding_box(), phone.context.new_cdp_session(phone)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        point = {"x": 200, "y": chart["y"] + 150 - 25 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.wait_for_function("scrollY > 50")
