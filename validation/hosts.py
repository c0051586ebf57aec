"""Whether Dask's workers on other hosts can compare a user's class. Each host is a network namespace, so it needs root."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.builds import cache, requirements
from validation.commands import workspace
from validation.stand_ins.packages import package_wheel

_NAMES = tuple(f"opperf-{os.getpid()}-{role}" for role in ("driver", "a", "b"))
_DRIVER, _SCHEDULER, _INDEX = "10.213.0.1", "tcp://10.213.0.1:8786", "http://10.213.0.1:8000/"
_OF_THE_USUAL_ENVIRONMENT = ("numpy==1.23.5", "requests", "graphviz<0.9", "asv_runner==0.3.2")
_CLASS = """import mxnet as mx
import sizes
import tidy


class Pooling:
    params = sizes.SIDES

    def setup(self, side):
        self.data = mx.nd.ones((4, 3, side, side))

    def time_max(self, side):
        mx.nd.Pooling(self.data, kernel=(2, 2), pool_type="max")
"""
_WAIT = f"import distributed; distributed.Client({_SCHEDULER!r}, timeout=60).wait_for_workers(2, timeout=120)"


def two_workers(scratch: Path) -> Iterator[str]:
    """One package comes from an index, and one from a wheel that only the driver has."""
    own, index = scratch / "driver", scratch / "index"
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", index, *_OF_THE_USUAL_ENVIRONMENT], check=True)
    package_wheel(index, "tidy-1.0")
    local = package_wheel(own, "sizes-1.0", {"sizes.py": "SIDES = [32, 48, 64, 96]\n"})
    wheels = [shutil.copy(requirements.download(f"mxnet=={version}"), own) for version in ("1.6.0", "1.9.1")]
    folder = workspace(own / "perf", "--with", "tidy", "--with", local)
    (folder / "benchmarks/mine.py").write_text(_CLASS)
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": _INDEX, "PIP_TRUSTED_HOST": _DRIVER, "PIP_CONFIG_FILE": "/dev/null"}
    variables = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | pip
    with _network(), contextlib.ExitStack() as running:

        def start(host: str, *command: str | Path, **own_variables: str) -> None:
            whole = ["ip", "netns", "exec", host, *command]
            process = subprocess.Popen(whole, env=variables | own_variables, stderr=subprocess.DEVNULL, cwd="/")
            running.callback(process.wait)
            running.callback(process.kill)

        start(_NAMES[0], sys.executable, "-m", "http.server", "--bind", _DRIVER, "--directory", index)
        start(_NAMES[0], sys.executable, "-m", "distributed.cli.dask_scheduler", "--no-dashboard", "--host", _DRIVER)
        for host in _NAMES[1:]:
            # `ip netns exec` gives it mounts of its own, and these hide the driver's files and cache.
            hiding = 'mount -t tmpfs none "$1"; mount -t tmpfs none "$2"; shift 2; exec "$@"'
            worker = ("-m", "distributed.cli.dask_worker", "--nthreads=1", "--no-nanny", "--no-dashboard", _SCHEDULER)
            start(
                host,
                "sh",
                "-ec",
                hiding,
                "sh",
                own,
                cache.root(),
                sys.executable,
                *worker,
                OPPERF_CACHE=str(scratch / host),
            )
        driver = ["ip", "netns", "exec", _NAMES[0], sys.executable]
        subprocess.run([*driver, "-c", _WAIT], env=variables, check=True)
        compare = [
            "compare",
            *wheels,
            "--bench",
            "mine",
            "--pairs",
            "4",
            "--metric",
            "time_forward",
            "--cluster",
            _SCHEDULER,
            "--format",
            "json",
        ]
        done = subprocess.run(
            [*driver, "-m", "opperf_lib", *compare], env=variables, cwd=folder, stdout=subprocess.PIPE
        )
    found = json.loads(done.stdout)
    yield f"both sides have {[name for name in ('sizes', 'tidy') if name in found['base']['packages'].keys() & found['head']['packages']]}"
    yield "; ".join(f"{one['case']} {one['verdict']} {one['ratio']:.2f}" for one in found["results"])
    yield f"environments made on each worker: {[len(list((scratch / host).glob('installations/*/'))) for host in _NAMES[1:]]}"


@contextlib.contextmanager
def _network() -> Iterator[None]:
    """Three hosts on a bridge, which lies in the driver's and reaches nothing else."""

    def ip(words: str) -> None:
        subprocess.run(["ip", *words.split()], check=True)

    with contextlib.ExitStack() as made:
        for name in _NAMES:
            ip(f"netns add {name}")
            made.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
        driver, *workers = _NAMES
        ip(f"-n {driver} link add bridge0 type bridge")
        ip(f"-n {driver} address add {_DRIVER}/24 dev bridge0")
        ip(f"-n {driver} link set bridge0 up")
        for number, name in enumerate(workers, 2):
            ip(f"-n {driver} link add port{number} type veth peer name eth0 netns {name}")
            ip(f"-n {driver} link set port{number} master bridge0 up")
            ip(f"-n {name} address add 10.213.0.{number}/24 dev eth0")
            ip(f"-n {name} link set eth0 up")
        yield
