"""The function that finds the fastest way to run a case."""

from dataclasses import replace
from typing import Annotated, Unpack

from opperf_lib.api.keywords import File, Judging, Option, Words, duration, words
from opperf_lib.api.reports import finish, working
from opperf_lib.api.request import UserRequest
from opperf_lib.catalog.case import Case
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import PASS_TIMES, Metric
from opperf_lib.runner.plan import Plan
from opperf_lib.tuning import settings, tuner
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.trials import Trials
from opperf_lib.tuning.tuned import Goal, Tuned
from opperf_lib.wording import some


def tune(
    *builds: File,
    goal: Annotated[
        str, Option("The time of one call (the default), or the calls a second of all processes.", choices=list(Goal))
    ] = Goal.LATENCY.value,
    max_time: Annotated[
        float | str | None, Option(f"Default {tuner.DEFAULT_SECONDS:g}s.", "DURATION", parse=duration)
    ] = None,
    try_: Annotated[
        Words, Option("Also try this variable, or several together.", "'NAME=VALUE ...'", repeats=True)
    ] = (),
    built_in: Annotated[bool, Option("Try opperf's own table of settings; the default.")] = True,
    **options: Unpack[Judging],
) -> Tuned:
    """Find the fastest of these builds and their settings for one case, and confirm it against the first as given."""
    if goal.lower() not in list(Goal):
        raise BadInput(f'no goal "{goal}": use {" or ".join(Goal)}.{suggestion(goal, Goal)}')
    aim, seconds = Goal(goal.lower()), duration(tuner.DEFAULT_SECONDS if max_time is None else max_time)
    with working(options, Tuned) as progress:
        # The advice is for the user's own program, whose malloc opperf does not tune.
        given = {**options, "stock_malloc": True}
        request = UserRequest(given, Judging, usual_metrics=(Metric.TIME_FORWARD,), with_layers=False)
        request.notice_working_tree(*builds)
        named = [request.build_or_default(word) for word in dict.fromkeys(words(builds)) or [""]]
        conditions, own = request.conditions, [settings.parse(text) for text in words(try_)]
        table = [*own, *(tuner.usual_settings(aim, conditions) if built_in else ())]
        if not table and len(named) < 2:
            raise BadInput("there is nothing to try: give --try, or a second build.")
        plan = request.plan(named[0])
        case, metric = _only_timing(plan)
        if case.whole_run and aim is Goal.THROUGHPUT:
            raise BadInput(f"{case.label} is one whole run, and --goal throughput is for calls that repeat.")
        trials = Trials(case, metric, plan, request.rules, request.timeout, progress)
        found = [replace(request.locator.build(word, request.additions_of_sides[0]), name=word) for word in named]
        report = tuner.tune(trials, [Candidate(build, conditions) for build in found], table, aim, seconds)
    finish(report, options)
    return report


def _only_timing(plan: Plan) -> tuple[Case, Metric]:
    """What helps one case harms another, so there is no advice for several at once."""
    timings = [(case, metric) for case, metric in plan.series if metric in PASS_TIMES]
    if len(labels := {case.label: None for case, _ in timings}) > 1:
        raise BadInput(f"tune takes one case, and {len(labels):,} are chosen: {some(labels)}. Choose with --op.")
    if len(timings) != 1:
        raise BadInput(f"tune takes one --metric: {' or '.join(PASS_TIMES)}.")
    return timings[0]
