"""Runs a workflow's steps here, each job in a fresh home, with only its declared caches restored."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.conftest import new_cache
from tests.scaffolding.forge import REPOSITORY

# OPPERF_TEST_INSTALL=1 also runs each job's apt-get, and its pip install into a new virtual environment.
INSTALLS = bool(os.environ.get("OPPERF_TEST_INSTALL"))


class Service:
    def __init__(self, folder, remote):
        self.folder, self.remote, self.forge = folder, remote, None
        self.caches, self.artifacts, self.runs = {}, {}, 0
        self.values = {"runner.os": "Linux", "runner.arch": "X64", "github.run_attempt": "1", "github.token": "t"}
        self.values["github.repository"] = REPOSITORY

    def run(self, workflow, ref, values=None, cancelled_at=None):
        """Returns each job's exit status and temporary folder."""
        definition = yaml.safe_load(workflow)
        self.runs += 1
        self.values |= {"github.run_id": str(self.runs), **(values or {})}
        outcomes = {}
        for name, job in definition["jobs"].items():
            if name == cancelled_at:
                break
            shards = job.get("strategy", {}).get("matrix", {}).get("shard", [None])
            for shard in shards:
                self.values |= {"matrix.shard": str(shard), "strategy.job-total": str(len(shards))}
                outcomes[name] = self._job(definition, job, ref)
                if outcomes[name][0]:
                    return outcomes
            self.values |= {
                f"needs.{name}.outputs.{key}": self._fill(value) for key, value in job.get("outputs", {}).items()
            }
        return outcomes

    def _fill(self, text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: self.values[match[1]], str(text))

    def _runs(self, condition, status):
        wanted = re.search(r"(steps\S+outputs\S+) == '(.*)'", condition)
        if wanted and self.values.get(wanted[1]) != wanted[2]:
            return False
        return bool(status) if "failure()" in condition else not status or re.search("always|cancelled", condition)

    def _job(self, definition, job, ref):
        root = Path(tempfile.mkdtemp(dir=self.folder))
        home, work, temp = (root / name for name in ("home", "work", "temp"))
        for folder in (work, temp, new_cache(home / ".cache/opperf")):
            folder.mkdir(exist_ok=True)
        self.values["runner.temp"] = str(temp)
        programs = Path(sys.executable).parent
        if INSTALLS:
            subprocess.run([sys.executable, "-m", "venv", root / "python"], check=True)
            programs = root / "python/bin"
        variables = {key: value for key, value in os.environ.items() if key not in ("OPPERF_CACHE", "XDG_CACHE_HOME")}
        variables |= {"HOME": str(home), "PATH": f"{programs}:{os.environ['PATH']}", "RUNNER_TEMP": str(temp)}
        variables |= {"GITHUB_OUTPUT": str(temp / "output"), "GITHUB_STEP_SUMMARY": str(temp / "summary")}
        self.values = {key: value for key, value in self.values.items() if not key.startswith("steps.")}
        status = 0
        for step in job["steps"]:
            if not self._runs(step.get("if", ""), status):
                continue
            if "uses" in step:
                self._action(
                    step["uses"],
                    {key: self._fill(value) for key, value in step.get("with", {}).items()},
                    home,
                    work,
                    ref,
                )
            elif INSTALLS or not re.search("apt-get|pip install", step["run"]):
                own = {
                    key: self._fill(value) for key, value in (definition.get("env", {}) | step.get("env", {})).items()
                }
                folder = work / step.get("working-directory", definition["defaults"]["run"]["working-directory"])
                command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
                own |= self.forge.variables if "GH_TOKEN" in own else {}
                status = subprocess.run(command, cwd=folder, env=variables | own, check=False).returncode or status
                for line in (temp / "output").read_text().splitlines() if (temp / "output").exists() else ():
                    self.values[f"steps.{step.get('id')}.outputs.{line.partition('=')[0]}"] = line.partition("=")[2]
        shutil.rmtree(home)
        return status, temp

    def _action(self, uses, inputs, home, work, ref):
        match uses.partition("@")[0].removeprefix("actions/"):
            case "checkout":
                subprocess.run(["git", "clone", "--quiet", self.remote, work], check=True)
                subprocess.run(["git", "-C", work, "checkout", "--quiet", inputs.get("ref", ref)], check=True)
            case "cache/save":
                store = self.caches[inputs["key"]] = Path(tempfile.mkdtemp(dir=self.folder))
                for line in inputs["path"].splitlines():
                    path = home / line[2:] if line.startswith("~/") else work / line
                    if path.exists():
                        shutil.copytree(
                            path, store / path.relative_to(home.parent), symlinks=True, copy_function=os.link
                        )
            case "cache/restore":
                near = [key for key in self.caches if key.startswith(inputs["restore-keys"])]
                if key := inputs["key"] if inputs["key"] in self.caches else near and near[-1]:
                    shutil.copytree(
                        self.caches[key], home.parent, symlinks=True, dirs_exist_ok=True, copy_function=os.link
                    )
            case "upload-artifact" | "upload-pages-artifact":
                self.artifacts[inputs.get("name", "pages")] = work / inputs["path"]
            case "download-artifact":
                (work / inputs["path"]).mkdir(parents=True)
                wanted = inputs.get("name") or inputs["pattern"].removesuffix("*")
                for source in (path for name, path in self.artifacts.items() if name.startswith(wanted)):
                    for file in source.iterdir() if source.is_dir() else [source]:
                        shutil.copy(file, work / inputs["path"])
            case other:
                assert other in ("setup-python", "deploy-pages")
