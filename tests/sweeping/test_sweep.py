"""One sweep of real MXNet, against a copy with faults that no case of the catalogue meets."""

import csv
import json
import shlex
from dataclasses import fields, replace
from xml.etree import ElementTree

import pytest

from opperf_lib import api
from opperf_lib.catalog.casefile import read_cases
from opperf_lib.catalog.selection import Shard
from opperf_lib.report import output
from validation import commands
from validation.stand_ins.planting import conditionally_faulty_copy

pytestmark = pytest.mark.xdist_group("sweep")

FAULTS = {"sin": ("wrong", "shape[-1] == 3"), "cos": ("crash", "shape[-1] >= 5")}
GRID = """[[case]]
operator = "{}"
inputs = {{ data = [4, "n"] }}
backward = false
sweep = {{ n = "1..6" }}
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory, own_cache):
    """A grid ends the screen by itself, so no verdict here depends on the clock."""
    folder = tmp_path_factory.mktemp("sweep")
    conditionally_faulty_copy(folder / "head", FAULTS, linked=True)
    (folder / "grid.toml").write_text("".join(map(GRID.format, FAULTS)))
    outputs = [word for ending in ("json", "toml", "csv", "xml", "html", "md") for word in ("-o", f"found.{ending}")]
    options = ["--cases", "grid.toml", "--max-time", "10m", "--threshold", "900%", "--pairs", "4", "--timeout", "60"]
    done = commands.call("opperf", "sweep", "1.9.1", "head", *options, *outputs, cwd=folder, expect=(1,))
    return folder, done.stdout


def test_it_finds_the_shapes_on_which_the_head_is_wrong_or_crashes(swept):
    folder, printed = swept
    found = json.loads((folder / "found.json").read_text())
    assert [(one["operator"], one["verdict"]) for one in found["regions"]] == [("cos", "broken"), ("sin", "wrong")]
    assert {one["operator"]: one["draws"] for one in found["operators"]} == {"sin": 6, "cos": 4}
    saved = {(case.operator, case.inputs["data"].shape) for case in read_cases([folder / "found.toml"])}
    assert saved == {("sin", (4, 3)), ("cos", (4, 5)), ("cos", (4, 6))}
    assert "1 broken region and 1 wrong region" in printed


def test_every_format_holds_it_and_the_command_reaches_the_draw(swept):
    folder, printed = swept
    with (folder / "found.csv").open() as stream:
        assert sum(row["call"].startswith("n = ") for row in csv.DictReader(stream)) == 12
    assert ElementTree.parse(folder / "found.xml").findall(".//*[@classname='cos']/failure")
    assert output.render(api.load(folder / "found.json"), "toml") == (folder / "found.toml").read_text()
    words = shlex.split(next(line for line in printed.splitlines() if "--op sin/" in line))
    [case] = api.list_cases(call=words[words.index("--call") + 1], op=words[words.index("--op") + 1]).cases
    assert case.inputs["data"].shape == (4, 3)


def test_shards_merge_into_the_whole(swept, tmp_path):
    whole = api.load(swept[0] / "found.json")
    for number, name in enumerate(FAULTS, 1):
        parts = {
            key: tuple(one for one in getattr(whole, key) if one.operator == name)
            for key in ("results", "regions", "operators", "calls", "grid")
        }
        shard = replace(whole, **parts, shard=Shard(number, 2), draws=parts["operators"][0].draws)
        api.save(shard, tmp_path / f"{name}.json")
    merged = api.merge(*tmp_path.glob("*.json"))
    assert (merged.regions, merged.draws, set(merged.calls)) == (whole.regions, whole.draws, set(whole.calls))


def test_a_comparison_with_a_sweep_leads_with_its_own_cases_and_keeps_the_regions(swept):
    sweep = api.load(swept[0] / "found.json")
    slower = replace(sweep.results[0], operator="relu", case="relu/1", verdict=api.Verdict.WORSE, ratio=2.0)
    header = {one.name: getattr(sweep, one.name) for one in fields(api.Comparison) if one.name != "kind"}
    both = sweep.after(api.Comparison(**header | {"results": (slower,), "threshold": 0.05}))
    text = output.render(both, "md")
    assert "1 regression; the sweep finds 1 broken region and 1 wrong region" in text
    assert text.index("relu 2.00× slower") < text.index("cos fails")
