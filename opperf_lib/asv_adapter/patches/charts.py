"""Keeps asv's own pages to what was measured."""

from typing import Any

from asv.benchmarks import Benchmarks

from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.report.site import explorer


@wrap(Benchmarks, "load")
def _load_only_measured(load: Any, conf: Any, *args: Any, **kwargs: Any) -> Any:
    """asv would publish a chart and a row for every case that the classes list."""
    benchmarks = load(conf, *args, **kwargs)
    published = Context.current.command.published
    if published is None:
        return benchmarks
    return Benchmarks(conf, list(explorer.only_measured(benchmarks.values(), published)))
