"""The list of problems, the charts and side by side, in a browser, on a workspace that `track` has stored."""

import itertools
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from opperf_lib.archive import explanations, verdict_files
from opperf_lib.compare.explanation import Explanation, Figures, Part, Profile, Stack
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.status import chaining
from tests.report.test_pages import is_in_view, visit
from tests.tracking.planted import Planted
from validation.commands import configure

pytestmark = pytest.mark.xdist_group("site")

PEAK = "peakmem_total_forward"
COSTS = {  # in the revisions 1.1 to 1.8
    "relu/big": (1, 1.2, 1.5, 1.8, 2.1, 2.5, 2.5, 12.625),
    "Pooling/max2d": (1, 1.07, 1.07, 8.43, 8.43, 8.43, 8.43, 8.43),
    "Pooling/max2d leak": (3, 0, 3, 5000, 5000, 5000, 5000, 5000),
    "LayerNorm/big": (1, 1, 2, 2, 1, 1, 1, 1),
    "dot/big": (1, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5),
    "tanh/big": (1, 30, 30, 30, 30, 30, 30, 30),
    "sin/big": (1, 1, 1, 1, 1, 1, 1, None),
    "cos/big gives": (*[None] * 7, "its input"),
    "im2col/big": ("absent", "absent", "absent", 1, 1, 1, 1, 1),
    f"FullyConnected/big {PEAK}": (360_000, 1_950_000, 1_950_000, 1_950_000, *[1_190_000] * 4),
    f"FullyConnected/small {PEAK}": (10_000, 10_000, 10_000, 10_000, 140_000, 140_000, 140_000, 140_000),
    f"model/net {PEAK}": (5e6, 5e6, 5e6, 5e7, 5e7, 5e7, 5e7, 5e7),
    "no-onednn": (*[{}] * 7, {"LayerNorm/big": 3}),
}
CAUSE = "It runs the fallback kernel."


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        stage = Planted.at(tmp_path_factory.mktemp("problems"), monkeypatch, baseline_steps=0)
        stage.set_cases(*dict.fromkeys(key.split()[0] for key in COSTS if "/" in key))
        configure(
            stage.folder,
            variants={"no-onednn": {"env": {"MXNET_PLANTED": "no-onednn"}}},
            accept=[{"case": "tanh", "up_to": 31, "reason": "it is exact now"}],
            triage=[{"case": "relu", "owner": "@kernels", "link": "https://example.org/1", "text": "<b>soon</b>"}],
        )
        for at in range(8):
            stage.plant(f"1.{at + 1}", {key: row[at] for key, row in COSTS.items()})
        stage.track()
        add_what_staging_cannot_give(stage)
        stage.publish()
        yield stage


def add_what_staging_cannot_give(stage):
    """An explanation, a noisy "now", and one of asv's points that noise has sent the wrong way."""
    folder, usual = stage.folder / "results", stage.workspace.environment
    for stored in (one for one in verdict_files.every_comparison(folder) if one.environment == usual):
        found = {(one.case, one.metric): one for one in stored.comparison.results}
        if stored.span == "now" and (dot := found.get(("dot/big", "time_forward"))):
            found["dot/big", "time_forward"] = replace(dot, verdict=Verdict.UNSURE, interval_95=(0.9, 2.5))
            noisy = replace(stored.comparison, results=tuple(found.values()))
            verdict_files.save_verdicts(folder, replace(stored, comparison=noisy))
        if stored.span == "step" and stored.comparison.head.name == "1.4":
            profile = Profile(
                (Part(1, 7, "fallback" * 9, "in libmxnet"),), stacks=(Stack(1, 7, ("Forward", "fallback")),)
            )
            why = Explanation(
                case="Pooling/max2d", metric=Metric.TIME_FORWARD, summary=CAUSE, functions=profile, total=Figures(1, 7)
            )
            comparison = replace(stored.comparison, results=(found["Pooling/max2d", "time_forward"],))
            ends = {"base": stored.base, "head": stored.head, "environment": usual}
            explanations.save(folder, explanations.StoredExplanation(**ends, comparison=comparison, explanation=why))
    file = stage.workspace.result_file(stage.workspace.history[1].hash)
    file.write_text(file.read_text().replace("1.2, ", "0.8, "))


@pytest.fixture
def usual(page, stage):
    """Finds a row of the usual variant's front page."""
    visit(page, stage.site, f"index-{stage.workspace.environment}.html")
    return lambda title: page.locator("li[data-problem]", has=page.get_by_role("link", name=title, exact=True))


def test_a_slow_series_is_one_row_with_its_own_figures_and_its_largest_steps_first(usual):
    relu, pooling = usual("relu/big, forward time"), usual("Pooling/max2d, forward time")
    expect(relu).to_contain_text(re.compile(r"12.6\d× slower than in 1.1 \(1 s to 12.6 s\)"))
    expect(relu).to_contain_text("5.05× in 1.8, 1.25× in 1.3, 1.20× in 1.2")
    expect(relu.locator(".triage")).to_have_text("@kernels <b>soon</b> https://example.org/1")
    expect(pooling.locator(".summary")).to_have_text("8.43× slower than in 1.1 (1 s to 8.43 s)")
    expect(pooling.locator("> .figure")).to_contain_text("Now 8.43×")
    expect(pooling.locator(".cause")).to_have_text(f"From 1.3 to 1.4: {CAUSE} Evidence")
    relu.get_by_text('Not explained, since "explain_seconds" is 0.').click()
    expect(relu.locator("pre")).to_contain_text("opperf explain 1.7 1.8 --op relu/big --metric time_forward")


def test_wrong_and_broken_lead_and_what_is_accepted_does_not(page, usual):
    expect(page.locator("#open .problems > li .summary")).to_contain_text(["output changed in 1.8", "broke in 1.8"])
    expect(page.locator("#open")).not_to_contain_text("tanh")
    expect(page.locator("#accepted")).to_contain_text("it is exact now")
    page.get_by_role("link", name="Coverage and noise").click()
    expect(page.locator("#failing li").first).to_contain_text(re.compile("sin/big.*it broke in 1.8"))


def test_a_fix_names_the_revision_that_made_it_and_the_floor_fixes_nothing(page, usual):
    fixed, peak = usual("LayerNorm/big, forward time"), usual("FullyConnected/big, forward memory")
    expect(fixed).to_contain_text("Fixed by 1.5, and 1.8 is 1.00×")
    expect(fixed.locator("> .figure b")).to_have_text("Now 1.00×")
    expect(peak).to_have_attribute("data-problem", "open")
    expect(peak.locator("> .figure")).to_have_text("Now +830 kB 360 kB to 1.19 MB, under the floor")
    page.get_by_role("link", name="All changes").click()
    expect(page.locator("li", has_text="LayerNorm 2.00× slower").first.locator("> .figure b")).to_have_text("Was 2.00×")


def test_an_unsure_now_is_among_the_unsure(page, stage):
    visit(page, stage.site, "unsure.html")
    expect(page.locator("li", has_text="dot/big").locator("pre")).to_contain_text("opperf compare 1.1 1.8 --op dot/big")


def test_a_chart_draws_the_paired_levels_over_asvs_points_and_reaches_to_the_floor(page, stage):
    visit(page, stage.site, "operator.html#op=relu")
    expect(page.locator(".chart .errorbar").first).to_be_attached()
    raw, levels, _ = page.locator(".chart").evaluate("chart => chart.data.map((trace) => trace.y)")
    assert (raw[1], levels[:8]) == (0.8, pytest.approx(COSTS["relu/big"], rel=1e-3))
    visit(page, stage.site, "operator.html#op=dot&metric=leak")
    expect(page.locator(".chart .ytick").last).to_have_text("200 B")
    assert "backward time" not in page.get_by_label("metric").inner_text()


def test_an_explanation_has_ways_out_and_a_flame_graph_needs_no_mouse(phone, stage):
    visit(phone, stage.site, "problems.html")
    phone.get_by_role("link", name="Evidence").tap()
    assert is_in_view(phone, phone.locator("tbody tr").first.locator("td").last)
    box = phone.locator(".flame div").last
    box.focus()
    assert "fallback: 1 s to 7 s" in box.evaluate("box => getComputedStyle(box, '::after').content")
    phone.get_by_role("link", name="Its problem").tap()
    expect(phone.locator(":target")).to_contain_text("Pooling/max2d, forward time")


@pytest.mark.lengthy
def test_a_phone_shows_a_problem_at_once_and_labels_all_eight_revisions(phone, stage):
    visit(phone, stage.site)
    assert is_in_view(phone, phone.locator("#open .problems > li").first)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    visit(phone, stage.site, "operator.html#op=relu")
    expect(phone.locator(".chart .xtick")).to_have_count(8)


def net(page, text):
    return page.locator("#results tr", has_text=text).locator(".net")


def test_side_by_side_chains_the_steps_and_a_direct_comparison_wins(page, stage):
    visit(page, stage.site, "revisions.html#base=1.3&head=1.7")
    expect(net(page, "Pooling/max2d forward time")).to_have_text(re.compile(r"▲ worse, 7.88× 7\.\d+ to 8\.\d+ chained"))
    expect(net(page, "Pooling/max2d leak")).to_have_text("▲ worse, +5 kB chained")
    expect(net(page, "FullyConnected/small forward memory")).to_have_text("= same, +130 kB under the floor chained")
    expect(page.locator("#models tbody small:not(.net small)")).to_contain_text(["forward time", "forward memory"])
    expect(page.locator("#counts")).not_to_contain_text("not judged")
    visit(page, stage.site, "revisions.html#base=1.4&head=1.3")
    expect(net(page, "Pooling/max2d forward time")).to_have_text(re.compile(r"▼ better, 0.13× [\d.]+ to [\d.]+$"))
    expect(net(page, "im2col/big forward time")).to_have_text("not in 1.3")


def test_the_page_and_asv_compare_chain_alike(page, stage):
    timeline = stage.workspace.timeline().only(stage.workspace.environment)
    for base, head in itertools.permutations((1, 4, 6), 2):
        visit(page, stage.site, f"revisions.html#base=1.{base + 1}&head=1.{head + 1}")
        expect(page.locator("#view h2").first).to_have_text(f"1.{head + 1} against 1.{base + 1}")
        shown = dict(
            page.locator("#results tbody tr:has(.tag)").evaluate_all(
                "rows => rows.map((row) => [row.cells[0].textContent, row.querySelector('b').className])"
            )
        )
        found = chaining.between(timeline, base, head)
        assert shown == {f"{series.case} {series.metric.words}": one.verdict for (_, series), one in found.items()}


def test_side_by_side_keeps_its_text_filter_and_offers_only_metrics_with_results(page, stage):
    visit(page, stage.site, "revisions.html#base=1.3&head=1.7")
    page.get_by_label("case contains").fill("pool")
    page.locator("#counts").get_by_role("link", name="worse").click()
    expect(page.locator("#results tbody tr")).to_have_count(2)
    expect(page.get_by_label("case contains")).to_have_value("pool")
    assert "backward time" not in page.get_by_label("metric").inner_text()


def test_search_takes_an_operator_as_people_type_it(page, stage):
    visit(page, stage.site, "operator.html")
    for typed, found in (("layer_norm", "LayerNorm"), ("mx.nd.relu", "relu"), ("max pool", "Operators")):
        page.get_by_label("Find an operator").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(found)
    expect(page.locator("#view a")).to_have_text(["Pooling/max2d"])


def test_side_by_side_gives_a_long_run_a_row_only_where_it_parts_from_the_typical_call(page, tmp_path, monkeypatch):
    stage = Planted.at(tmp_path, monkeypatch, long_run=True, baseline_steps=0)
    stage.set_cases("sin/big", "cos/big")
    stage.plant("1")
    stage.plant("2", {"sin/big": 3, "sin/big sustained_forward": 3, "cos/big": 2, "cos/big sustained_forward": 9})
    stage.track()
    stage.publish()
    visit(page, stage.site, "revisions.html#verdict=worse")
    rows = page.locator("#results tbody td:first-child")
    expect(rows).to_have_text(["cos/big forward mean", "sin/big forward time", "cos/big forward time"])


def test_a_case_that_has_broken_is_not_told_by_an_earlier_slowdown(tmp_path, monkeypatch):
    stage = Planted.at(tmp_path, monkeypatch, baseline_steps=0)
    stage.set_cases("sin/big", "cos/big")
    for version, cost in (("1", 1), ("2", 1.2), ("3", None)):
        stage.plant(version, {"sin/big": cost})
    [problem] = stage.track().problems
    assert (problem.kind, problem.now) == ("broken", None)
    assert "2" not in [step.since for step in problem.steps]
