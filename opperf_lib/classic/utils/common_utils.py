"""Writes results as OpPerf's JSON and Markdown."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from opperf_lib.classic.running import Record, Results
from opperf_lib.system import files

# Each column's heading, and how the key of its figure starts.
_COLUMNS = {
    "native": {
        "Inputs": "inputs",
        "Max Mem Usage (Storage) (Bytes)": "max_storage_mem_alloc_",
        "Avg Forward Time (ms)": "avg_time_forward_",
        "Avg. Backward Time (ms)": "avg_time_backward_",
    },
    "python": {
        "Avg Time (ms)": "avg_time_",
        "P50 Time (ms)": "p50_time_",
        "P90 Time (ms)": "p90_time_",
        "P99 Time (ms)": "p99_time_",
        "Inputs": "inputs",
    },
}


def merge_map_list(map_list: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for one in map_list for key, value in one.items()}


def get_json(inp_dict: Mapping[str, Any]) -> str:
    return json.dumps(inp_dict, indent=4, sort_keys=True, default=str)


def save_to_file(
    inp_dict: Results,
    out_filepath: str | Path,
    out_format: str = "json",
    runtime_features: Mapping[str, Any] | None = None,
    profiler: str = "native",
) -> None:
    if out_format not in ("json", "md"):
        raise ValueError(f"no output format {out_format!r}: use 'json' or 'md'")
    text = get_json(inp_dict) if out_format == "json" else _markdown(inp_dict, runtime_features or {}, profiler)
    files.write_whole(Path(out_filepath), text + "\n")


def _markdown(results: Results, features: Mapping[str, Any], profiler: str) -> str:
    if profiler not in _COLUMNS:
        raise ValueError(f"no profiler {profiler!r}: use 'native' or 'python'")
    columns = _COLUMNS[profiler]
    listed = [
        f"{number}. {name} : {state}"
        for number, (name, state) in enumerate(features.get("runtime_features", {}).items())
    ]
    rows = [["Operator", *columns], [":---:"] * (len(columns) + 1)]
    rows += [
        [name, *(_cell(record, start) for start in columns.values())]
        for name in sorted(results)
        for record in results[name]
    ]
    table = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*(["# Runtime Features", *listed] if features else []), "# Benchmark Results", *table])


def _cell(record: Record, start: str) -> str:
    value = next((value for key, value in record.items() if key.startswith(start)), None)
    if value is None:
        return "---"
    if start.startswith("max_storage"):
        return str(round(value * 1000))  # a record holds kB
    text = (
        f"{value} ({record['status']}: {record['reason']})" if start == "inputs" and "reason" in record else str(value)
    )
    # A backslash leaves the text readable. Markdown needs one only where a tag or a link could start.
    return re.sub(
        r"[|`*\\]|<(?!(\w*NDArray|ndarray) [\dx]+( @\w+\(\d+\))?>)|(?<=\])\(", r"\\\g<0>", " ".join(text.split())
    )
