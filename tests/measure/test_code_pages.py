import re
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.protocol import messages
from tests.measure.asking import warmed


def test_a_fork_copies_the_code_that_it_has_run_and_goes_on_running_it(pool):
    with warmed(pool, catalog.CASES["relu/1"]) as session:

        def own_kilobytes():
            regions = Path(f"/proc/{session._pid}/smaps").read_text()
            return int(re.search(r" r-xp .*/libmxnet\.so\n(?s:.*?)^Anonymous: +(\d+)", regions, re.MULTILINE)[1])

        assert own_kilobytes() == 0
        session.ask(messages.CopyCode())
        assert 100 < own_kilobytes() < 60_000  # of over 100 MB
        assert session.ask(messages.TimeBlock(0.001, drop_first=True)) > 0
