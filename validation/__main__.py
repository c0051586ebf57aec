"""Runs the named benchmarks, or all of them, one at a time."""

import sys
import tempfile
import time
from pathlib import Path

from validation import (
    accuracy,
    adoption,
    affected,
    bisecting,
    catalogue,
    chains,
    environments,
    explaining,
    gate,
    hosts,
    killing,
    memory,
    models,
    opperf_baseline,
    sensitivity,
    site_scale,
    speed,
    spreading,
    standing,
    sweeping,
    through_asv,
    tuning,
)

BENCHMARKS = {
    "itself_core": accuracy.itself_core,
    "itself_loaded": accuracy.itself_loaded,
    "itself_full": accuracy.itself_full,
    "itself_models": accuracy.itself_models,
    "itself_numpy": accuracy.itself_numpy,
    "itself_contrib": accuracy.itself_contrib,
    "itself_threaded": accuracy.itself_threaded,
    "lost_parallelism": accuracy.lost_parallelism,
    "faults": gate.random_faults,
    "continuous": gate.continuous,
    "totals": memory.totals,
    "planted_memory": memory.planted,
    "real_leaks": memory.real_leaks,
    "planted": accuracy.planted,
    "curve": sensitivity.in_python,
    "curve_cpp": sensitivity.in_cpp,
    "speed_core": speed.core_suite,
    "speed_full": speed.full_suite,
    "pull_request": speed.pull_request,
    "known_changes": accuracy.known_changes,
    "models": models.against_a_plain_script,
    "asv_cost": through_asv.cost,
    "asv_noise": through_asv.noise,
    "full_suite": catalogue.full_suite,
    "namespaces": catalogue.other_namespaces,
    "threads": catalogue.threads,
    "known_causes": explaining.known_causes,
    "planted_causes": explaining.planted_causes,
    "no_cause": explaining.equal_builds,
    "tune": tuning.against_a_plain_script,
    "tune_singles": tuning.against_single_settings,
    "tune_idle": tuning.idle_settings,
    "contention": tuning.contention,
    "remedies": tuning.remedies,
    "bisect": bisecting.planted_commit,
    "wheels_from_wheel": adoption.from_built_wheel,
    "wheels_from_git": adoption.from_git_url,
    "makefile": adoption.with_makefile,
    "modern_fork": environments.modern_fork,
    "gluonnlp": environments.gluonnlp,
    "gluoncv": environments.gluoncv,
    "gluonts": environments.gluonts,
    "application": environments.application,
    "packaged_application": environments.packaged_application,
    "hosts": hosts.two_workers,
    "affected": affected.against_the_profiler,
    "shards": spreading.three_ways,
    "opperf": opperf_baseline.side_by_side,
    "site": site_scale.long_history,
    "now_at_once": standing.planted_at_once,
    "now_run_by_run": standing.planted_run_by_run,
    "now_on_releases": standing.against_fresh_comparisons,
    "chains": chains.against_fresh_comparisons,
    "sweep_regions": sweeping.known_regions,
    "sweep_rate": sweeping.forward_rate,
    "sweep_draws": sweeping.valid_draws,
    "sweep_planted": sweeping.planted,
    "sweep_itself": sweeping.against_a_copy,
    "sweep_core": sweeping.core_on_each_step,
    "sweep_all": sweeping.all_on_the_last_step,
    "kills": killing.at_random_moments,
}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"no benchmark {', '.join(unknown)}. There are: {' '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        for line in BENCHMARKS[name](Path(scratch)):
            print(f"{name}: {line}", flush=True)
    print(f"{name}: took {time.monotonic() - start:.0f} s", flush=True)
