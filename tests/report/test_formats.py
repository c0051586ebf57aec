import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt

from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import BuildInfo
from opperf_lib.report import output, terminal
from tests.examples import comparison, gap, result

pytestmark = pytest.mark.no_mxnet

HOSTILE = "<img src=x> [a](http://b.example) `c` | **d** @someone #1 \x1b[2J _e_ $(f)"


def test_the_report_leads_with_the_answer_and_names_differing_features():
    report = comparison(result("a/1", 1.3), result("b/1", 2.0), head=BuildInfo("head", "1.9.1", None, ("MKLDNN",)))
    lines = output.render(report, "md").splitlines()
    assert lines[0] == "## head is worse than base: 2 regressions"
    assert "only head has MKLDNN" in lines[3]
    assert [line for line in lines if line.startswith("###")] == [
        r"### \[worse\] b 2.00× slower",
        r"### \[worse\] a 1.30× slower",
    ]


def test_markdown_fits_a_comment_whatever_the_number_of_findings():
    results = [result(f"op{number}/{'é' * 150}", 1.1 + number) for number in range(3000)]
    text = output.render(comparison(*results, notes=("n" * 5000,) * 500), "md")
    assert len(text.encode()) < 65_000
    assert "op2999" in text
    assert "more sections did not fit" in text


def test_users_text_stays_text_in_every_format(capsys):
    report = comparison(result(f"relu/{HOSTILE}", 2.0), gap("=cmd()/x", Verdict.BROKEN, HOSTILE), notes=(HOSTILE,))
    markdown = output.render(report, "md")
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    assert {child.type for token in tokens for child in token.children or ()} <= {"text", "hardbreak"}
    assert "@someone" not in "".join(token.content for token in tokens if token.type == "inline")
    assert "<img" not in output.render(report, "html")
    assert next(row for row in csv.reader(io.StringIO(output.render(report, "csv"))) if "cmd" in row[0])[0] == "'=cmd()"
    terminal.show(output.describe(report))
    assert "\x1b" not in capsys.readouterr().out


def test_json_has_the_keys_of_the_contract():
    data = json.loads(output.render(comparison(result(ratio=2.0)), "json"))
    assert data["format"] == 1
    assert {"machine", "device", "threads", "left_out"} <= data.keys()
    assert {"version", "commit", "features"} <= data["base"].keys()
    assert {"operator", "case", "metric", "verdict", "ratio", "interval", "base", "head"} <= data["results"][0].keys()


def test_a_narrow_terminal_keeps_labels_and_figures_whole(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    terminal.show(output.describe(comparison(result("Deconvolution/3x3_2x16x28x28", 2.0))))
    lines = re.sub("\x1b.*?m", "", capsys.readouterr().out).splitlines()
    assert "1.96 to 2.04" in lines[lines.index("  Deconvolution/3x3_2x16x28x28") + 1]
    assert all(len(line) <= 60 for line in lines if "opperf compare" not in line)


def test_a_finding_of_several_sizes_is_titled_by_its_bound():
    report = comparison(result("a/1", 1.3), result("a/2", 2.0), result("a/3"))
    text = output.render(report, "md")
    assert all(
        words in text for words in ("a up to 2.00× slower", "Unchanged in forward time: 3.", "3 results of a: 2 worse")
    )
