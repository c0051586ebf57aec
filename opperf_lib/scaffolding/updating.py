"""`opperf init --update`: brings a workspace's generated files up to date, and keeps every edit made to them."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from opperf_lib.builds.git import merge_texts
from opperf_lib.builds.working_tree import checkout_around
from opperf_lib.errors import BadInput
from opperf_lib.scaffolding import generated, scaffold, templates, workflows
from opperf_lib.scaffolding.generated import GitHub
from opperf_lib.system import files
from opperf_lib.workspace import config
from opperf_lib.workspace.workspace import Workspace

_UNMERGED = ".merge"
_RUNNER = re.compile(r'^ +runs-on: (".*")$', re.MULTILINE)
_CHECKED_OUT = re.compile(r'^ +ref: (".*")$', re.MULTILINE)
_WHEELS_SETTING = re.compile(r"""^(?!\s*//)(.*?["']?repo["']?\s*:\s*)(["'])wheels:(?:\\.|(?!\2).)*\2""", re.MULTILINE)


@dataclass
class Update:
    written: list[Path] = field(default_factory=list)
    unmerged: dict[Path, Path] = field(default_factory=dict)  # each file left as it was, and its merge with conflicts


def update(folder: Path, *, runner: str | None = None, wheels: Path | None = None) -> Update:
    """`wheels` is where the folder of wheels has moved to."""
    folder, done = folder.resolve(), Update()
    file = folder / config.FILE_NAME
    if not file.is_file() or config.read(file).get("environment_type") != "opperf":
        raise BadInput(f"{folder} is not a workspace, so there is nothing to update. Leave --update out to make one.")
    workspace = Workspace.load(file)
    before = _github_of(workspace)
    if runner and not before:
        raise BadInput("--runner is for the workflows of --github, and this workspace has none.")
    after = before and replace(before, runner=runner or before.runner)
    if wheels and after and after.wheels:
        after = replace(after, wheels=workflows.folder_within(wheels, after.top))
    # All that can fail comes before the first write.
    texts = generated.texts(folder, after)
    replacements = _installation(folder) if before else {}
    replacements |= {file: _with_wheels_at(file, wheels)} if wheels else {}
    for path, text in texts.items():
        _refresh(path, text, _as_generated(path, folder, before), folder, done)
    for path, content in replacements.items():
        if not path.exists() or path.read_bytes() != content:
            files.write_whole(path, content)
            done.written.append(path)
    return done


def _refresh(path: Path, new: str, original: str, folder: Path, done: Update) -> None:
    """A file that the user has deleted stays deleted."""
    unmerged = path.with_name(path.name + _UNMERGED)
    if unmerged.exists():
        done.unmerged[path] = unmerged
        return
    if path.exists():
        edited = files.read_text(path, files.MEGABYTE)
        merged, is_clean = merge_texts(edited, original, new)
        if merged != edited:
            ending = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
            files.write_whole(path if is_clean else unmerged, merged.replace("\n", ending))
            if is_clean:
                done.written.append(path)
            else:
                done.unmerged[path] = unmerged
    files.write_whole(generated.copy_of(path, folder), new)


def _as_generated(path: Path, folder: Path, github: GitHub | None) -> str:
    """The first release kept no copies, so its templates are kept to make them again."""
    if (copy := generated.copy_of(path, folder)).exists():
        return files.read_text(copy, files.MEGABYTE)
    if path.name == "operators.py":
        return templates.render("released/operators.py")
    return github.render(f"released/{path.name}", folder) if github and path.name in workflows.NAMES else ""


def _github_of(workspace: Workspace) -> GitHub | None:
    """What `--github` was given, read back from the workflows that work in this folder."""
    folder = workspace.root
    top = checkout_around(folder.parent)
    if not top:
        return None
    github = GitHub(top, workspace.branch, workflows.DEFAULT_RUNNER, compiles=workspace.revisions.is_of_mxnet)
    if wheels := workspace.revisions.wheel_folder:
        github = replace(github, wheels=wheels if wheels.is_relative_to(top) else folder / "wheels")
    within, text = folder.relative_to(top).as_posix(), ""
    for path in map(github.file, github.names):
        copy = generated.copy_of(path, folder)
        if copy.exists():
            text += files.read_text(copy, files.MEGABYTE)
        elif path.exists():
            content = files.read_text(path, files.MEGABYTE)
            text += content if re.search(rf"""working-directory: ["']?{re.escape(within)}["']?\s""", content) else ""
    if not text:
        return None
    runner, branch = _RUNNER.search(text), _CHECKED_OUT.search(text)
    return replace(
        github,
        runner=runner[1].strip('"') if runner else github.runner,
        branch=branch[1].strip('"') if branch and github.wheels else github.branch,
    )


def _installation(folder: Path) -> dict[Path, bytes]:
    """The new workflows need the new opperf. Only opperf's own line of the requirements is replaced."""
    wanted = {
        path: text.encode() if isinstance(text, str) else text for path, text in workflows.installation(folder).items()
    }
    file = folder / workflows.REQUIREMENTS
    lines = files.read_text(file, files.MEGABYTE).splitlines() if file.exists() else []
    pin = wanted[file].decode().strip()
    pinned = [pin if workflows.names_opperf(line) else line for line in lines]
    return wanted | {file: "".join(f"{line}\n" for line in (pinned if pin in pinned else [*pinned, pin])).encode()}


def _with_wheels_at(file: Path, wheels: Path) -> bytes:
    """The file is edited as text, so that its comments and layout stay."""
    if not wheels.is_dir():
        raise BadInput(f"{wheels} is not a folder.")
    value = json.dumps(f"wheels:{scaffold.path_from(file.parent, wheels)}", ensure_ascii=False)
    text, count = _WHEELS_SETTING.subn(lambda found: found[1] + value, files.read_text(file, files.MEGABYTE), count=1)
    if not count:
        raise BadInput(f"{file} does not track a folder of wheels. Make another workspace for that.")
    return text.encode()
