"""The list of problems, on histories that `track` has stored from planted costs."""

import csv
import html
import io
import json
import math
import os
import random
import re
from xml.etree import ElementTree

import pytest

from opperf_lib import api
from opperf_lib.errors import BadInput
from opperf_lib.report import output, terminal
from opperf_lib.tracking import explaining
from tests.tracking.planted import Planted
from validation.commands import configure

pytestmark = pytest.mark.no_mxnet
CASES = ("sin/a", "sin/b", "cos/a", "tan/a", "model/net")


@pytest.fixture
def stage(tmp_path, monkeypatch):
    stage = Planted.at(tmp_path, monkeypatch, baseline_steps=0)
    stage.set_cases(*CASES)
    return stage


def tracked(stage, *revisions):
    """Each revision's costs are the last one's, with these changes."""
    costs = {}
    for version, changes in enumerate(revisions, 1):
        stage.plant(version, costs := costs | changes)
    return stage.track()


def status(stage, **options):
    return api.status(workspace=stage.folder, **options)


def test_times_leaks_memory_and_models_rank_in_one_list_and_alike_ones_fold(stage):
    worse = {"sin/a": 3, "sin/b": 1.5, "cos/a leak": 40_000, "tan/a peakmem_total_forward": 1_500_000, "model/net": 2}
    report = tracked(stage, {}, worse)
    listed = status(stage).problems
    assert [(one.case, one.metric) for one in listed if one.entry == one.id] == [
        ("cos/a", "leak"),
        ("model/net", "time_forward"),
        ("sin/a", "time_forward"),
        ("tan/a", "peakmem_total_forward"),
    ]
    assert [one.entry for one in listed if one.case == "sin/b"] == [one.id for one in listed if one.case == "sin/a"]
    assert report.problems == listed
    steps = list(explaining._unexplained({stage.workspace.environment: stage.workspace}, stage.workspace.history))
    assert [step.series.case for step in steps] == ["cos/a", "model/net", "sin/a", "tan/a"]


def test_status_takes_the_choice_of_cases_and_gives_every_format(stage, opperf):
    configure(stage.folder, accept=[{"case": "tan", "up_to": 5, "reason": "exact"}])
    tracked(stage, {}, {"sin/a": 3, "cos/a": 2, "tan/a": 2, "sin/b leak": 900}, {"cos/a": 1})
    assert {one.case for one in status(stage, op="sin").problems} == {"sin/a", "sin/b"}
    assert [one.case for one in status(stage, metric="leak").problems] == ["sin/b"]
    with pytest.raises(BadInput, match='Did you mean "sin"'):
        status(stage, op="sni")
    files = [word for ending in ("json", "md", "csv", "html", "xml") for word in ("-o", f"r.{ending}")]
    said = opperf("status", "--all", *files, cwd=stage.folder).stdout
    assert said.startswith("2 open regressions\n2 open problems in 2 entries; 1 accepted; 1 fixed.")
    assert "opperf explain 1 2 --op sin/a --metric time_forward" in said
    loaded = api.load(stage.folder / "r.json")
    assert [(one.state, one.fixed_in) for one in loaded.problems[2:]] == [("accepted", None), ("fixed", "3")]
    assert ElementTree.parse(stage.folder / "r.xml").getroot().get("failures") == "2"
    for ending in ("md", "csv", "html"):
        assert all(one.id in (stage.folder / f"r.{ending}").read_text() for one in loaded.problems)


def test_triage_names_an_owner_without_accepting_and_its_mistakes_are_named(stage):
    tracked(stage, {}, {"sin/a": 3, "cos/a": 2})
    cos = status(stage).problems[1].id
    entries = [{"case": "sin/*", "owner": "@kernels"}, {"case": cos, "text": "known"}, {"case": "sni", "text": "?"}]
    configure(stage.folder, triage=entries)
    report = status(stage)
    assert [(one.state, one.triage.owner or one.triage.text) for one in report.problems] == [
        ("open", "@kernels"),
        ("open", "known"),
    ]
    assert report.notes == ('The triage entry "sni" matches no case. Did you mean "sin"?',)
    for entry, words in (
        ({"case": "sin", "link": "javascript:alert(1)"}, "must start with https://"),
        ({"case": "sin", "onwer": "me"}, 'Did you mean "owner"'),
        ({"case": "sin"}, "give an owner"),
    ):
        configure(stage.folder, triage=[entry])
        with pytest.raises(BadInput, match=words):
            status(stage)


def test_an_accept_bound_is_held_against_the_ratio_that_is_shown(stage):
    tracked(stage, {}, {"sin/a": 1.14, "cos/a": 3.35}, {"sin/a": 1.17, "cos/a": 3.25})
    bounds = {"sin": 1.15, "cos": 3.3}
    configure(stage.folder, accept=[{"case": case, "up_to": most, "reason": "agreed"} for case, most in bounds.items()])
    assert [(one.case, one.state) for one in status(stage, all_=True).problems] == [
        ("sin/a", "open"),
        ("cos/a", "accepted"),
    ]


def test_each_workspaces_feed_has_an_id_of_its_own_and_a_date_moves_when_a_text_does(stage):
    def feed():
        root = ElementTree.parse(stage.publish() / "feed.xml").getroot()
        entries = {one.findtext("{*}id"): one.findtext("{*}updated") for one in root.findall("{*}entry")}
        return root.findtext("{*}id"), root.findtext("{*}updated"), entries

    tracked(stage, {}, {"sin/a": 3, "cos/a": 2})
    name, updated, entries = feed()
    assert feed() == (name, updated, entries)
    configure(stage.folder, accept=[{"case": "cos", "up_to": 3, "reason": "exact"}])
    same_name, later, changed = feed()
    assert (same_name, later > updated) == (name, True)
    assert sorted(changed[key] > entries[key] for key in entries) == [False, True]
    (stage.folder / "results/feed.record").unlink()
    assert feed()[0] != name


def draw_history(draw):
    """The costs of each revision, in which every change is large enough to be confirmed."""
    times, leaks, history = dict.fromkeys(CASES, 1.0), dict.fromkeys(CASES, 3), []
    for at in range(draw.randint(3, 6)):
        for case in draw.sample(CASES, 3) if at else ():
            if draw.random() < 0.2:
                leaks[case] = draw.choice([3, 5000, 40_000])
            else:
                times[case] = draw.choice([1.0, times[case] * 1.5, times[case] * 4, times[case] / 1.5])
        history.append(times | {f"{case} leak": leak for case, leak in leaks.items()})
    last = draw.sample(CASES, 2)
    history[-1] |= draw.choice([{}, {last[0]: None}, {f"{last[1]} gives": "another output"}])
    return history


def cost(history, problem, revision):
    return history[int(revision) - 1][problem.case + (" leak" if problem.metric == "leak" else "")]


def assert_figures_are_its_own(history, problem):
    spans = [(step.base, step.since, step.before, step.after, step.ratio) for step in problem.steps if step.ratio]
    spans += [(problem.base, problem.as_of, problem.before, problem.after, problem.now)] if problem.now else []
    for base, head, *figures in spans:
        before, after = cost(history, problem, base), cost(history, problem, head)
        assert figures == pytest.approx([before, after, after / before], rel=1e-3)
    if problem.metric == "time_forward" and problem.kind == "worse":
        assert [step.ratio for step in problem.steps] == sorted((step.ratio for step in problem.steps), reverse=True)
    if problem.kind == "worse" and problem.fixed_in:
        assert cost(history, problem, problem.fixed_in) <= cost(history, problem, problem.base) * 1.001
        assert cost(history, problem, int(problem.fixed_in) - 1) > cost(history, problem, problem.base)
    if problem.state == "open" and problem.metric == "time_forward" and problem.standing in ("open", "grown"):
        assert problem.now == pytest.approx(math.prod(step.ratio for step in problem.steps), rel=1e-3)


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPPERF_TEST_SEEDS", 5))))
def test_each_series_is_listed_once_with_its_own_figures_and_every_view_agrees(stage, seed, capsys):
    draw = random.Random(seed)
    configure(stage.folder, accept=[{"case": draw.choice(CASES), "up_to": 2, "reason": "agreed"}])
    history = draw_history(draw)
    from_track = tracked(stage, *history)
    site, report = stage.publish(), status(stage, all_=True)
    problems = report.problems
    assert len({(one.case, one.metric) for one in problems}) == len({one.id for one in problems}) == len(problems)
    for problem in problems:
        assert_figures_are_its_own(history, problem)
    sound = [key for key in history[0] if history[-1][case := key.split()[0]] and f"{case} gives" not in history[-1]]
    assert {key for key in sound if history[-1][key] > 1.1 * min(costs[key] for costs in history)} == {
        one.case + (" leak" if one.metric == "leak" else "") for one in problems if one.state != "fixed"
    } & set(sound)

    states = [(one.id, one.state) for one in problems]
    still_open = [one.id for one in problems if one.state == "open"]
    assert [one.id for one in from_track.problems] == still_open
    assert [(one["id"], one["state"]) for one in json.loads(output.render(report, "json"))["problems"]] == states
    assert [(row["id"], row["state"]) for row in csv.DictReader(io.StringIO(output.render(report, "csv")))] == states
    page, front = ((site / name).read_text() for name in ("problems.html", "index.html"))
    assert re.findall(r'id="(\w+)" data-problem="(\w+)"', page) == states
    assert re.findall(r'id="(\w+)" data-problem="open"', front) == still_open
    terminal.show(output.describe(report))
    said, feed = capsys.readouterr().out, "".join(ElementTree.parse(site / "feed.xml").getroot().itertext())
    for text in (said, feed):
        assert sorted(re.findall(r"\b[0-9a-f]{8}(?=[],]|  )", text)) == sorted(one.id for one in problems)
    for text in (said, feed, html.unescape(page)):
        assert all(one.summary in text for one in problems)
    assert sum(map(int, re.findall(r"\d+", report.headline))) == len(still_open)
    assert all(report.headline in text.lower() for text in (said, feed, front, (site / "badge.svg").read_text()))
