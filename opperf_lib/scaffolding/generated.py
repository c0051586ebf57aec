"""The files that `opperf init` generates, and the copies by which `--update` later tells users' edits apart."""

from dataclasses import dataclass
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.scaffolding import templates, workflows


@dataclass(frozen=True)
class GitHub:
    top: Path  # of the repository
    branch: str
    runner: str
    wheels: Path | None = None  # where the user's own job makes the builds
    compiles: bool = True  # an application's workflows need no build tools

    @property
    def names(self) -> tuple[str, ...]:
        return (workflows.OF_WHEELS,) if self.wheels else workflows.NAMES

    def file(self, name: str) -> Path:
        return self.top / ".github" / "workflows" / name

    def render(self, name: str, workspace: Path) -> str:
        wheels = self.wheels.relative_to(self.top).as_posix() if self.wheels else None
        return workflows.render(
            name,
            workspace.relative_to(self.top).as_posix(),
            self.branch,
            self.runner,
            wheels=wheels,
            compiles=self.compiles,
        )


def benchmark_classes() -> str:
    return templates.render("operators.py", categories=catalog.CATEGORIES)


def texts(workspace: Path, github: GitHub | None) -> dict[Path, str]:
    found = {workspace / "benchmarks" / "operators.py": benchmark_classes()}
    return found | ({github.file(name): github.render(name, workspace) for name in github.names} if github else {})


def copy_of(file: Path, workspace: Path) -> Path:
    """Where its text is kept as it was generated. The suffix keeps linters and asv away from it."""
    return workspace / ".generated" / f"{file.name}.txt"
