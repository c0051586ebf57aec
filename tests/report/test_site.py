"""The site as `asv publish` writes it, from results that the first release stored."""

import contextlib
import json
import re
import shutil
import subprocess
import time
import xml.etree.ElementTree as ElementTree

import pytest
from playwright.sync_api import expect

from opperf_lib.archive import results
from opperf_lib.catalog.case import Suite
from tests.conftest import ROOT
from validation.commands import PROGRAMS, call, workspace
from validation.site_scale import simulate

pytestmark = pytest.mark.xdist_group("site")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path_factory.mktemp("site") / "perf")
    for file in folder.rglob("*.*"):
        file.write_text(file.read_text().replace("Pooling/fixture", f"Pooling/{MARKUP}"))
    call("asv", "publish", cwd=folder)
    return folder


def front(folder):
    return (folder / ".asv/html/index.html").as_uri()


@contextlib.contextmanager
def served(folder):
    command = [*PROGRAMS["opperf"], "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.kill()


def test_from_the_front_page_to_an_operator_another_metric_and_a_search(page, published):
    page.goto(front(published))
    expect(page.locator("h1")).to_contain_text("open regression")
    expect(page.locator("#open")).to_contain_text(MARKUP)
    page.locator("#open").get_by_role("link", name=re.compile("Pooling.*forward time")).click()
    expect(page.locator("h2").first).to_have_text(f"Pooling/{MARKUP}")
    expect(page.locator(".chart .scatterlayer .point")).to_have_count(5)
    expect(page.locator("main")).to_contain_text("opperf compare 1.6.0 1.7.0 --op")
    page.get_by_label("metric").select_option("peakmem_backward")
    expect(page.locator("main")).to_contain_text("accepted")
    page.reload()
    expect(page.get_by_label("metric")).to_have_value("peakmem_backward")
    page.get_by_label("Find an operator").fill("SOFTMAX")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("softmax")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Pooling")


def test_a_gap_is_explained(page, published):
    page.goto(front(published).replace("index.html", "operator.html#op=im2col"))
    expect(page.locator("main")).to_contain_text('No value for 1.6.0: skipped: no operator "im2col"')


def test_two_revisions_stand_side_by_side(page, published):
    page.goto(front(published))
    page.locator("#open").get_by_role("link", name="side by side").click()
    expect(page.locator("thead")).to_contain_text("1.6.01.7.0")
    expect(page.locator("tbody")).to_contain_text(f"Pooling/{MARKUP}")
    expect(page.locator("tbody")).to_contain_text("worse")


def test_the_keyboard_reaches_the_first_finding(page, published):
    page.goto(front(published))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for _ in range(12):
        page.keyboard.press("Tab")
        if "Pooling/" in page.evaluate("document.activeElement.textContent"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Pooling")


@pytest.mark.skipif(not shutil.which("npm"), reason="without npm, asv's explorer needs the network")
def test_asvs_explorer_is_one_link_away_and_works_offline(page, published):
    with served(published) as address:
        page.goto(address)
        page.get_by_role("link", name="asv explorer").click()
        page.get_by_text("User.time_forward").click()
        expect(page.locator("#main-graph canvas").first).to_be_visible()
        expect(page.locator("#graphdisplay-navigation")).to_contain_text("onerror")
        page.get_by_role("link", name="Benchmark list").click()
        expect(page.locator("#summarylist-body")).to_contain_text("onerror")
        assert page.locator("img[src=x]").count() == 0
        numbers = {
            series
            for file in results.result_files(published / "results")
            for series, point in results.read_measurement(file).points.items()
            if point.value is not None
        }
        expect(page.locator("#summarylist-body tbody tr")).to_have_count(len(numbers))
        page.get_by_role("link", name="Status").click()
        expect(page.locator("h1")).to_contain_text("open regression")
        index = json.loads((published / ".asv/html/asv/index.json").read_text())
        assert {name.rpartition(".")[2] for name in index["benchmarks"]} == {series.metric for series in numbers}
        page.goto(
            f"{address.removesuffix('index.html')}asv/{index['show_commit_url']}{index['revision_to_hash'][str(index['tags']['1.7.0'])]}"
        )
        expect(page.locator(":target h2").first).to_contain_text("1.7.0")


def test_from_a_file_asvs_explorer_says_what_it_needs(page, published):
    page.goto(front(published).replace("index.html", "asv/index.html"))
    expect(page.locator("main")).to_contain_text("opperf serve")


def test_the_feed_and_the_badge_are_well_formed(published):
    feed = ElementTree.parse(published / ".asv/html/feed.xml")
    assert [title.text[:14] for title in feed.findall("{*}entry/{*}title")] == ["1.7.0: Pooling", "Accepted, 1.7."]
    assert "open regression" in "".join(ElementTree.parse(published / ".asv/html/badge.svg").getroot().itertext())


def test_an_empty_history_says_so(page, tmp_path):
    call("asv", "publish", cwd=workspace(tmp_path / "perf"))
    page.goto(front(tmp_path / "perf"))
    expect(page.locator("h1")).to_have_text("Nothing has been measured yet")
    page.get_by_role("link", name="Side by side").click()
    expect(page.locator("main")).to_contain_text("needs two measured revisions")


@pytest.mark.lengthy
def test_without_verdicts_asvs_steps_are_unconfirmed_and_a_dead_job_is_noticed(own_page, tmp_path):
    page, folder = own_page, simulate(tmp_path, 16, judged=False, suite=Suite.CORE).root
    call("asv", "publish", cwd=folder)
    page.clock.set_fixed_time(time.time() + 10 * 86400)
    page.goto(front(folder))
    expect(page.locator("h1")).to_contain_text("not judged yet")
    expect(page.locator("#unconfirmed pre").first).to_contain_text("opperf track")
    expect(page.locator("#stale")).to_contain_text("10 days ago")
