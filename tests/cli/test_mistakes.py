import os
import subprocess

import pytest

from opperf_lib import api
from validation.commands import PROGRAMS, workspace


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("comapre a b", 'Did you mean "compare"'),
        ("run --thredas 2", "--threads"),
        ("run 1.9.2", 'no build "1.9.2". Did you mean "1.9.'),
        ("run 1.9.1 --suite ful", 'Did you mean "full"'),
        ("run 1.9.1 --dtype flaot32", 'Did you mean "float32"'),
        ("run 1.9.1 --device tpu", "use cpu, gpu"),
        ("run 1.9.1 --metric time_foward", 'Did you mean "time_forward"'),
        ("run 1.9.1 -o report.txt", "the ending chooses the format"),
        ("run 1.9.1 --cases nowhere.toml", "nowhere.toml: No such file"),
        ("run 1.9.1 --model net.json", "--model and --shape go together"),
        ("compare 1.9.0", "two builds"),
        ("compare 1.9.0 1.9.1 --threshold 5", 'Did you mean "5%"'),
        ("compare 1.9.0 1.9.1 --affected", "needs revisions"),
        ("compare main...HEAD", "as in `--repo .`"),
        ("bisect main~1 HEAD", "as in `--repo .`"),
        ("run HEAD", "as in `--repo .`"),
        ("bisect 1.9.1 1.4.1", "older, good revision first"),
        ("track", "opperf init DIR"),
        ("track --max-time soon", "90s, 20m or 5h"),
        ("init here --repo .", "not the top of a git repository"),
    ],
)
def test_a_mistake_gets_its_cause_and_exit_code_2(opperf, arguments, message):
    done = opperf(*arguments.split(), expect=(2,))
    assert message in done.stderr
    assert done.stdout == ""


def test_list_says_how_many_cases_it_left_out(report):
    everything, pooling = report("list", "--suite", "full"), report("list", "--category", "pooling")
    assert everything["left_out"] == 0
    assert pooling["left_out"] == len(everything["cases"]) - len(pooling["cases"])


@pytest.mark.parametrize(
    ("locked", "arguments", "code", "message"),
    [
        ("perf", "track", 3, "perf is read-only"),
        ("perf", "list -o cases.toml", 2, "cannot write a file there"),
        ("perf", "init inner", 3, "Permission denied. Make it writable"),
        ("cache", "run 1.9.1", 3, "OPPERF_CACHE moves the cache"),
    ],
)
def test_a_read_only_folder_is_one_message(tmp_path, locked, arguments, code, message):
    folder, cache = workspace(tmp_path / "perf"), tmp_path / "cache"
    cache.mkdir()
    (tmp_path / locked).chmod(0o555)
    bound_by_permissions = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run(
        [*bound_by_permissions, *PROGRAMS["opperf"], *arguments.split()],
        cwd=folder,
        env=os.environ | {"OPPERF_CACHE": str(cache)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("function", "file"),
    [(api.run, "x.toml"), (api.track, "x.toml"), (api.coverage, "x.xml"), (api.list_cases, "x.xml")],
)
def test_a_format_that_the_report_cannot_take_is_refused_before_any_work(tmp_path, function, file):
    with pytest.raises(api.BadInput, match="the ending chooses the format"):
        function("no such build", output=tmp_path / file)


@pytest.mark.parametrize("content", [b"{ not json", b"[]", b"\xff\xfe\xfd"])
def test_another_projects_faulty_configuration_is_passed_over(tmp_path, monkeypatch, content):
    (tmp_path / "asv.conf.json").write_bytes(content)
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    assert {case.operator for case in api.list_cases(op="relu").cases} == {"relu"}
    (tmp_path / "asv.conf.json").write_text('{"environment_type": "opperf"', encoding="utf-16")
    with pytest.raises(api.BadInput, match="not valid JSON"):
        api.list_cases(op="relu")
