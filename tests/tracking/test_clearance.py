"""No green check without a verdict: the exit code, JUnit, the headline and the badge, on staged histories."""

import json
import os
import random
import shutil

import pytest

from opperf_lib.archive import identities, results, verdict_files
from opperf_lib.builds import environment
from opperf_lib.builds.git import git
from opperf_lib.catalog.categories.models import MODELS
from opperf_lib.errors import BadInput, CannotMeasure
from opperf_lib.scaffolding import scaffold
from opperf_lib.workspace.workspace import Workspace
from tests.tracking.planted import BENCHMARK_LABEL, Planted
from tests.tracking.staged import CASE
from validation.commands import configure

pytestmark = pytest.mark.no_mxnet
GIVES = f"{CASE} gives"


@pytest.fixture
def stage(tmp_path, monkeypatch):
    return Planted.at(tmp_path, monkeypatch, baseline_steps=0)


def truncate(wheel):
    wheel.write_bytes(wheel.read_bytes()[:100])


def assert_unjudged(outcome, words):
    assert (outcome.exit_code, outcome.is_green) == (3, False)
    assert words in outcome.junit.find(".//error").text
    assert words in outcome.text


def test_a_wheel_whose_base_is_gone_fails_until_that_is_put_back(stage):
    base = stage.plant("1")
    first = stage.check()
    assert (first.exit_code, first.is_green) == (0, False)
    assert "1 is the first revision" in first.text
    content = base.read_bytes()
    base.unlink()
    stage.lose_cache()
    stage.plant("2", {CASE: 3})
    for _ in range(2):
        assert_unjudged(stage.check(), f"put {base.name} back")
    base.write_bytes(content)
    assert stage.check().exit_code == 1


def test_two_wheels_that_come_at_once_do_not_clear_each_other(stage):
    stage.plant("1")
    stage.track()
    shutil.rmtree(stage.root / "wheels")
    stage.lose_cache()
    stage.plant("2", {CASE: 3})
    stage.plant("3", {CASE: 3})
    assert "2 is not judged yet" in stage.track().unjudged


def test_a_history_does_not_begin_anew_with_other_conditions(stage):
    base = stage.plant("1")
    stage.track()
    base.unlink()
    stage.lose_cache()
    stage.plant("2", {CASE: 3})
    configure(stage.folder, tune_malloc=False)
    assert_unjudged(stage.check(), "2 is not judged yet")


def test_a_newest_wheel_that_is_passed_over_is_named_and_fails_until_it_is_removed(stage):
    stage.plant("1")
    stage.plant("2")
    truncate(newest := stage.plant("3"))
    outcome = stage.check()
    assert_unjudged(outcome, "not a whole wheel")
    assert newest.name in outcome.headline
    assert "not a whole wheel" in (stage.site / "health.html").read_text()
    newest.unlink()
    assert (stage.check().exit_code, stage.check().is_green) == (0, True)


@pytest.mark.parametrize(
    ("names", "is_newest"),
    [
        (["mxnet-3-cp27-cp27mu-linux_x86_64"], True),
        (["mxnet-2-py3-none-win_amd64"], False),  # the newest version has a wheel that can be used
        (["mxnet-1.5-py3-none-win_amd64"], False),
        (["mxnet-3+mkl-py3-none-any"], True),
        (["mxnet-3+mkl-py3-none-any", "mxnet-4+mkl-py3-none-any"], True),
        (["mxnet_mkl-3-py3-none-any"], True),
        (["mxnet-2+mkl-py3-none-any"], False),
        (["mxnet-1+mkl-py3-none-any", "mxnet-3+mkl-py3-none-any"], False),  # a stream of its own
        (["mxnet-latest"], True),
        (["numpy-9-py3-none-win_amd64"], False),
    ],
)
def test_a_wheel_that_is_no_revision_holds_the_check_up_only_in_place_of_the_newest(stage, names, is_newest):
    for version in "12":
        stage.plant(version)
    for name in names:
        stage.plant("0").rename(stage.root / "wheels" / f"{name}.whl")
    passed_over = stage.workspace.revisions.passed_over
    assert sorted(one.name for one in passed_over) == [f"{name}.whl" for name in names]
    assert passed_over[0].is_newest == is_newest


def test_a_damaged_rebuild_under_the_same_name_is_the_newest_until_a_whole_one_follows(stage):
    os.utime(stage.plant("1", folder="wheels/run-1"), (1, 1))
    truncate(damaged := stage.plant("1", folder="wheels/run-2"))
    os.utime(damaged, (2, 2))
    assert stage.workspace.revisions.passed_over[0].is_newest
    stage.plant("1", folder="wheels/run-3")
    assert not stage.workspace.revisions.passed_over[0].is_newest


def test_a_wheel_that_pip_refuses_is_passed_over_with_the_reason(stage, monkeypatch):
    install = environment.install_alone

    def refusing(python, wheel, *rest):
        if "-2-" in wheel.name:
            raise CannotMeasure("it has no WHEEL file")
        install(python, wheel, *rest)

    monkeypatch.setattr(environment, "install_alone", refusing)
    stage.plant("1")
    stage.plant("2")
    assert_unjudged(stage.check(), "2 does not build. it has no WHEEL file")
    stage.plant("3")
    outcome = stage.check()
    assert (outcome.exit_code, outcome.is_green, stage.compared) == (0, True, [("1", "3")])
    assert "it has no WHEEL file" in outcome.text
    assert "it has no WHEEL file" in (stage.site / "health.html").read_text()


def states(stage):
    entries = [one for one in stage.workspace.entries() if one.state != "improved"]
    return sorted((one.verdicts.comparison.head.name, one.is_wrong, one.standing or one.state) for one in entries)


def test_a_wrong_result_fixes_nothing_and_putting_it_right_is_no_regression(stage):
    stage.plant("1")
    stage.plant("2", {CASE: 3})
    stage.plant("3", {CASE: 0.1, GIVES: "its input"})
    assert not stage.check().is_green
    assert states(stage) == [("2", False, "wrong result"), ("3", True, "wrong result")]
    stage.plant("4")
    outcome = stage.check()
    assert (outcome.exit_code, outcome.is_green) == (0, True)
    assert states(stage) == [("2", False, "fixed"), ("3", True, "fixed")]


@pytest.mark.parametrize("costs", [{CASE: 3}, {GIVES: "its input"}])
def test_a_case_that_runs_again_is_judged_against_the_last_revision_that_ran_it(stage, costs):
    stage.plant("1")
    stage.plant("2", {CASE: None})
    stage.track()
    stage.plant("3", costs)
    outcome = stage.check()
    assert (outcome.exit_code, outcome.is_green) == (1, False)


def test_a_changed_output_is_in_the_headline_and_fails_once_by_the_setting_unless_accepted(stage):
    configure(stage.folder, baseline_steps=10)
    assert stage.workspace.settings.fail_on == ("output",)
    stage.plant("1")
    stage.plant("2", {GIVES: "cos"})
    outcome = stage.check()
    assert (outcome.exit_code, outcome.headline, outcome.junit.get("failures")) == (1, "1 changed output", "1")
    stage.plant("3", {GIVES: "cos"})
    outcome = stage.check()
    assert (outcome.exit_code, outcome.headline) == (0, "1 changed output")
    configure(stage.folder, accept=[{"case": "sin", "up_to": "output", "reason": "it is exact now"}])
    stage.plant("4", {GIVES: "tan"})
    outcome = stage.check()
    assert (outcome.exit_code, outcome.is_green) == (0, True)
    stage.plant("5", {GIVES: "exp", CASE: 2})
    assert stage.check().exit_code == 1


def test_only_a_forks_history_fails_on_outputs_and_a_mistyped_word_is_named(tmp_path):
    scaffold.init(tmp_path)
    assert Workspace.require(tmp_path).settings.fail_on == ()
    configure(tmp_path, fail_on="ouptut")
    with pytest.raises(BadInput, match='Did you mean "output"'):
        Workspace.require(tmp_path)


def test_an_edited_benchmark_is_judged_again_and_its_old_verdicts_are_never_shown(stage):
    stage.benchmark_version = "a"
    stage.plant("1")
    stage.plant("2", {f"{BENCHMARK_LABEL} b": 900, f"{BENCHMARK_LABEL} c": 900})
    assert stage.check().is_green
    stage.benchmark_version = "b"
    outcome = stage.check()
    assert (outcome.exit_code, outcome.is_green) == (1, False)
    assert f"{BENCHMARK_LABEL} has changed since its last verdict" in outcome.text
    every = [
        one for stored in verdict_files.every_comparison(stage.folder / "results") for one in stored.comparison.results
    ]
    assert [(one.base, one.head) for one in every if one.case == BENCHMARK_LABEL] == [(100, 900)]
    stage.benchmark_version = "c"  # the same regression is no news a second time
    assert stage.check().exit_code == 0
    stage.benchmark_version = "d"
    stage.plant("3")
    assert stage.check().is_green
    assert states(stage) == []


def test_a_verdict_that_names_no_version_is_of_the_benchmark_as_asv_last_listed_it(stage):
    stage.benchmark_version = "a"
    stage.plant("1")
    stage.plant("2", {f"{BENCHMARK_LABEL} b": 900})
    stage.track()

    def as_stored_before_versions():
        for file in [*stage.folder.glob("results/*/*.verdicts"), stage.folder / "results" / identities.FILE_NAME]:
            kept = {key: value for key, value in json.loads(file.read_text()).items() if "versions" not in key}
            file.write_text(json.dumps(kept))

    as_stored_before_versions()
    assert (stage.track().comparisons, len(stage.compared)) == ((), 1)
    as_stored_before_versions()
    stage.benchmark_version = "b"
    assert stage.track().has_new_alarm


@pytest.mark.parametrize("swapped", ["net-symbol.json", "net-0000.params"])
def test_a_model_whose_file_is_swapped_is_judged_again_and_the_swap_is_named(stage, swapped):
    (stage.folder / "net-symbol.json").write_text(MODELS.cases[0].graph)
    (stage.folder / "net-0000.params").write_text("weights")
    configure(stage.folder, models=[{"file": "net-symbol.json", "shapes": {"data": [1, 3, 32, 32]}}])
    stage.plant("1")
    stage.plant("2")
    stage.track()
    (stage.folder / swapped).write_text(MODELS.cases[0].graph.replace("relu", "tanh"))
    [comparison] = stage.track().comparisons
    assert {identities.lineage(one.case) for one in comparison.results} == {"model/net"}
    assert comparison.notes == (
        "model/net has changed since its last verdict (net-symbol.json, net-0000.params), so it is judged again.",
    )


@pytest.mark.parametrize(
    ("damage", "keeps_its_label"),
    [
        ("<<<<<<< HEAD\n{0}\n=======\n{0}\n>>>>>>> theirs\n", True),
        ("<<<<<<< HEAD\n{0}\n=======\n{1}\n>>>>>>> theirs\n", False),
        ("{0:.40}", False),
    ],
)
def test_a_damaged_record_of_identities_never_lets_two_cases_share_a_series(stage, damage, keeps_its_label):
    stage.plant("1")
    stage.track()
    record, cases = stage.folder / "results" / identities.FILE_NAME, stage.folder / "cases.toml"
    other = json.loads(record.read_text()) | {"contents": {CASE: "0" * 8}}
    record.write_text(damage.format(record.read_text(), json.dumps(other)))
    assert (stage.workspace.own_cases[0].label == CASE) == keeps_its_label
    cases.write_text(cases.read_text().replace("[8]", "[2]"))
    for _ in range(2):
        stage.track()
        assert stage.workspace.own_cases[0].label.startswith(f"{CASE}@")


def test_the_results_of_two_machines_that_track_the_same_wheel_merge(stage):
    def commit(message):
        git("-C", folder, "add", "--all")
        git("-C", folder, *author, "commit", "--quiet", "--message", message)

    folder, author = stage.folder / "results", ("-c", "user.name=a", "-c", "user.email=a@invalid")
    stage.plant("1")
    stage.track()
    git("init", "--quiet", "--initial-branch=start", folder)
    commit("Start")
    wheel = stage.plant("2", {CASE: 3})
    for seen_at, machine in enumerate(("one", "other"), 1):
        git("-C", folder, "switch", "--quiet", "--create", machine, "start")
        os.utime(wheel, (seen_at, seen_at))
        stage.track()
        commit(machine)
    git("-C", folder, *author, "merge", "--quiet", "one", "--message", "Merge")
    outcome = stage.check()
    assert (outcome.exit_code, outcome.headline, len(stage.compared)) == (0, "1 open regression", 2)
    assert (len(list(results.result_files(folder))), list(folder.rglob("*.damaged"))) == (2, [])


def test_an_accept_entry_that_misses_is_named_in_the_report_and_on_the_site(stage):
    stage.benchmark_version = "a"
    stage.plant("1")
    stage.plant("2", {CASE: 3})
    stage.track()
    configure(
        stage.folder,
        accept=[{"case": case, "up_to": 2, "reason": "agreed"} for case in ("sni", "sin", BENCHMARK_LABEL)],
    )
    notes = stage.check().report.notes
    assert notes == (
        'The accept entry "sni" matches no case. Did you mean "sin"?',
        f'The accept entry "sin" allows up to 2.0, and {CASE} (time_forward) is 3.',
    )
    assert (stage.site / "index.html").read_text().count("The accept entry") == 2


def test_junit_names_each_test_once_and_gives_the_verdict_in_its_body(stage):
    configure(stage.folder, dtypes=["float32", "float64"], variants={"other": {}})
    for version, seconds in (("1", 1), ("2", 3), ("3", 9)):
        stage.plant(version, {CASE: seconds})
    junit = stage.check().junit
    names = [test.get("name") for test in junit.iter("testcase")]
    assert len(names) == len(set(names))
    assert f"{CASE} time_forward (float64, cpu, other, 3 against 2)" in names
    assert [failure.text[:12] for failure in junit.iter("failure")] == ["worse; 3.00×"] * 8


class Story:
    """Random events on a folder of wheels. It knows what was planted, and which builds have met under which code."""

    def __init__(self, stage, seed):
        self.stage, self.draw = stage, random.Random(seed)
        self.costs, self.files, self.damaged, self.measured = {}, {}, set(), set()
        self.judged = set()  # each head, with the version of the benchmark at the time
        stage.benchmark_version = "0"
        self.add()

    def add(self, **faults):
        version = len(self.costs) + 1
        self.costs[version] = self.costs.get(version - 1, {}) | faults
        self.files[version] = self.stage.plant(version, self.costs[version])
        return version

    def happen(self):
        event = self.draw.choice(
            ["add", "add", "slow", "wrong", "mend", "damage", "remove", "edit", "lose", "new runner"]
        )
        whole = sorted(self.files.keys() - self.damaged)
        if event == "add":
            self.add()
        elif event in ("slow", "wrong", "mend"):
            self.add(**{"slow": {CASE: 3}, "wrong": {GIVES: "cos"}, "mend": {CASE: 1, GIVES: None}}[event])
        elif event == "damage":
            self.damaged.add(version := self.add())
            truncate(self.files[version])
        elif event == "remove" and len(whole) > 1:
            self.files.pop(self.draw.choice(sorted(self.files))).unlink()
        elif event == "edit":
            self.stage.benchmark_version += "'"
        elif event == "lose":
            self.stage.lose_cache()
        elif event == "new runner" and self.measured:
            while self.files:
                self.files.popitem()[1].unlink()
            self.stage.lose_cache()
            self.add(**self.draw.choice([{}, {CASE: 9}]))

    def check(self):
        before = len(self.stage.compared)
        outcome = self.stage.check()
        self.measured |= self.files.keys() - self.damaged
        self.judged |= {(int(head), self.stage.benchmark_version) for _, head in self.stage.compared[before:]}
        return outcome


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPPERF_TEST_SEEDS", 6))))
def test_exit_0_and_a_green_badge_mean_that_the_newest_revision_was_judged_or_is_the_first(stage, seed):
    story = Story(stage, seed)
    for _ in range(7):
        outcome = story.check()
        newest = max(story.files.keys() | story.measured)
        is_first, is_judged = story.measured == {newest}, (newest, stage.benchmark_version) in story.judged
        assert outcome.exit_code != 0 or is_first or is_judged
        assert not outcome.is_green or is_judged
        assert (outcome.junit.get("failures") == outcome.junit.get("errors") == "0") == (outcome.exit_code == 0)
        assert outcome.exit_code != 3 or not is_judged or "is not judged" in outcome.report.unjudged
        met = {(int(base), int(head)) for base, head in stage.compared}
        if outcome.is_green and story.measured - {head for _, head in met} == {min(story.measured)}:
            first, last = story.costs[min(story.measured)], story.costs[newest]
            assert (last.get(CASE, 1) <= first.get(CASE, 1), last.get(GIVES)) == (True, first.get(GIVES))
        for _ in range(story.draw.choice([1, 1, 2])):
            story.happen()
