"""Cases whose files belong to an application, so that each revision runs its own version of them in one series."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from opperf_lib.catalog import modelfile
from opperf_lib.catalog.case import REVISION
from opperf_lib.catalog.model import Form, ModelCase
from opperf_lib.catalog.script import ScriptCase
from opperf_lib.errors import BadInput

PathInRevision = Callable[[Path], str | None]  # from the top of the repository, if the file is one of the revisions'


@dataclass(frozen=True, kw_only=True)
class ModelOfRevision(ModelCase):
    path: str  # of its graph
    graph: str = field(repr=False, compare=False)  # as the user's checkout has it
    finds_weights: bool = field(compare=False)  # they are those beside the graph

    def __hash__(self) -> int:
        return hash(self.label)

    def at(self, checkout: Path) -> "ModelOfRevision":
        if not (checkout / self.path).is_file():
            raise BadInput(f"this revision has no {self.path}")
        own = modelfile.read_model(checkout / self.path, self.inputs, fuse=self.form is Form.FUSED)
        found = replace(super().at(checkout), graph=own.graph, operators=own.operators)
        if not self.finds_weights:
            return found
        # Weights that git does not keep fit only the graph that lies beside them.
        return replace(found, weights=own.weights or (self.weights if own.graph == self.graph else None))


@dataclass(frozen=True, kw_only=True)
class ScriptOfRevision(ScriptCase):
    def __hash__(self) -> int:
        return hash(self.label)

    def with_files(self, copies: Mapping[Path, Path]) -> Self:
        return self

    def at(self, checkout: Path) -> Self:
        file, folder = (checkout / path.relative_to(REVISION) for path in (self.file, self.folder))
        if not file.is_file():
            raise BadInput(f"this revision has no {self.file.relative_to(REVISION)}")
        return replace(self, file=file, folder=folder if folder.is_dir() else checkout)


def with_its_source(script: ScriptCase, application: Path | None) -> ScriptCase:
    """Even one that git lacks is each revision's, or it would import the modules beside it on both sides."""
    if not (application and script.file.is_relative_to(application)):
        return script
    path = script.file.relative_to(application)
    if any((application / folder / "asv.conf.json").exists() for folder in path.parents[:-1]):
        return script  # a workspace's own, as its benchmarks are
    folder = script.folder.relative_to(application) if script.folder.is_relative_to(application) else path.parent
    return ScriptOfRevision(**vars(replace(script, file=REVISION / path, folder=REVISION / folder, source_digest="")))


def _with_its_files(case: ModelCase, path_of: PathInRevision) -> ModelCase:
    paths = {file: path_of(file) for file in case.files}
    if not any(paths.values()):
        return case
    return case.with_files({file: REVISION / path if path else file for file, path in paths.items()})


def with_its_graph(model: ModelCase, path_of: PathInRevision) -> ModelCase:
    file = Path(model.origin or "")
    if model.has_rival or not (path := path_of(file)):
        return _with_its_files(model, path_of)
    finds_weights = model.weights == modelfile.weights_beside(file)
    if finds_weights and model.weights and path_of(model.weights):
        model = replace(model, weights=None)
    return ModelOfRevision(**vars(_with_its_files(model, path_of)), path=path, finds_weights=finds_weights)
