"""Has `asv gh-pages` publish opperf's site, where it would replace that with asv's own pages."""

from types import SimpleNamespace

from asv.console import log
from asv.plugins import github

from opperf_lib.asv_adapter import publishing

github.Publish = SimpleNamespace(run=lambda conf: publishing.publish(conf, on_remark=log.warning))
