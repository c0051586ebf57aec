"""Whether --affected reaches every case that runs an operator, by what MXNet's profiler sees each case call."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.affected.choosing import CaseIndex
from opperf_lib.affected.source_map import SourceMap
from opperf_lib.builds.releases import release_build
from opperf_lib.records import Conditions

_RELEASES = ("1.9.1", "2.0.0b1")
_SPY = Path(__file__).with_name("stand_ins") / "spy.py"


def against_the_profiler(scratch: Path) -> Iterator[str]:
    """By the build's real names and aliases alone, with no help from other operators of the same file."""
    for release in _RELEASES:
        build, found = release_build(release), scratch / f"{release}.json"
        command = build.command(str(_SPY), str(found))
        subprocess.run(command, env=build.environment(Conditions()), stderr=sys.stdout, check=True)
        seen = json.loads(found.read_bytes())
        sources = {
            f"src/operator/{name}.cc": f"NNVM_REGISTER_OP({name})" + "".join(f'\n.add_alias("{one}")' for one in names)
            for name, names in seen["aliases"].items()
        }
        callers = defaultdict(set)
        for label, operators in seen["calls"].items():
            for operator in operators:
                callers[operator].add(catalog.CASES[label])
        cases, missed = [catalog.CASES[label] for label in seen["calls"]], set()
        index = CaseIndex(cases, SourceMap(sources))
        for operator, wanted in callers.items():
            missed |= {f"{case.operator} calls {operator}" for case in wanted - index.cases_for(operator)}
        yield f"{release}: {len(cases)} cases call {len(callers)} operators; missed {len(missed)}: {sorted(missed)}"
