"""Runs `opperf` and `asv` in forks of a process that has done their imports, which take most of a short command."""

import atexit
import contextlib
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from validation.commands import in_new_python

_SERVER = multiprocessing.get_context("forkserver")
# Not asv_adapter: importing it patches asv, and each command must see to that itself.
_SERVER.set_forkserver_preload([__name__, "pytest", "click", "asv.main", "opperf_lib.api"])


def _read_at_start(variables):
    return {name: value for name, value in variables.items() if name.startswith(("PYTHON", "LANG", "LC_", "LD_"))}


_OF_THE_SERVER = _read_at_start(os.environ)


_patches = {}


@contextlib.contextmanager
def patched(target, value):
    """Replaces a module's attribute, here and in the commands that are forked meanwhile."""
    with mock.patch(target, value), mock.patch.dict(_patches, {target: value}):
        yield


def run(command, cwd, variables):
    """A command whose Python would start otherwise than the server's gets a new one."""
    if _read_at_start(variables) != _OF_THE_SERVER or Path(cwd, "opperf_lib").exists():
        return in_new_python(command, cwd, variables)
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        process = _SERVER.Process(target=_main, args=(command[2:], cwd, variables, _patches, stdout.name, stderr.name))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, stdout.read(), stderr.read())


def _main(words, cwd, variables, patches, *outputs):
    for number, name in enumerate(outputs, 1):
        os.dup2(os.open(name, os.O_WRONLY | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    for target, value in patches.items():
        mock.patch(target, value).start()
    sys.argv = words
    multiprocessing.set_start_method(None, force=True)  # asv's own pools start as they usually do
    try:
        runpy.run_module(words[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()
