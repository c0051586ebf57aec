"""The command that makes a workspace, or brings one up to date."""

import os
import shlex
from pathlib import Path

import click

from opperf_lib.api.keywords import OfEnvironment, OfRepository
from opperf_lib.cli import helping, options
from opperf_lib.errors import BadInput
from opperf_lib.report import progress
from opperf_lib.scaffolding import renewing, scaffold, updating, workflows
from opperf_lib.workspace import config
from opperf_lib.workspace.workspace import RENEWAL_FILE

_PAGES = 'commit these files, and in the repository\'s settings set the source of Pages to "GitHub Actions".'
_ABOUT_SCHEDULES = (
    "In a fork, GitHub starts scheduled workflows disabled: enable them on the Actions tab. "
    "In a public repository it disables them again after 60 days without activity."
)
_ABOUT_CASES = (
    "It is an application, so say what to measure: write an asv class in {folder}/benchmarks, "
    'or list "models" or "scripts" in {folder}/asv.conf.json.'
)
_ABOUT_MEMORY = (
    "One of MXNet's files needs 11 GB to compile, and the hosted runners of a private repository have 7 or 8. "
    "There, name a larger one with --runner, or track wheels built elsewhere with --wheels."
)


@helping.command("init", "perf --wheels /data/nightly")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--wheels", metavar="FOLDER", type=click.Path(path_type=Path), help="Track the wheels in this folder.")
@click.option("--flavour", metavar="NAME", help="Which wheels, as in mxnet-cu112, where there are several kinds.")
@click.option(
    "--requirements", metavar="FILE", type=click.Path(path_type=Path), help="Track the pip requirements in this file."
)
@options.of(OfRepository, OfEnvironment)
@click.option("--branch", metavar="NAME", help="Default: the remote's default branch, else the current one.")
@click.option("--github", is_flag=True, help="Run in your clone: track it, and write its workflows too.")
@click.option("--runner", metavar="LABEL", help=f"Where the workflows run. Default: {workflows.DEFAULT_RUNNER}.")
@click.option("--update", is_flag=True, help="Refresh the generated files of a workspace, and keep your edits.")
@click.option("--renew-packages", is_flag=True, help="With --update: resolve unpinned packages again.")
def init_command(
    folder: Path,
    repo: str | None,
    branch: str | None,
    github: bool,
    runner: str | None,
    wheels: Path | None = None,
    flavour: str | None = None,
    requirements: Path | None = None,
    update: bool = False,
    mxnet: str | None = None,
    python: str | None = None,
    with_: tuple[str, ...] = (),
    renew_packages: bool = False,
) -> int:
    """Make a workspace.

    It tracks MXNet's releases; with --wheels or --requirements, builds that exist already; with
    --repo or --github, the commits of a fork or of an application.
    """
    if update:
        if repo or branch or flavour or requirements or mxnet or python or with_:
            raise BadInput(
                "--update keeps what a workspace tracks, and takes only --runner, --wheels and --renew-packages."
            )
        return _update(folder, runner, wheels, renew_packages=renew_packages)
    if renew_packages:
        raise BadInput("--renew-packages is for a workspace that exists, so it needs --update.")
    runner = workflows.DEFAULT_RUNNER if runner is None else runner
    with progress.shown():
        written = scaffold.init(
            folder,
            repo,
            branch,
            github=github,
            runner=runner,
            wheels=wheels,
            flavour=flavour,
            requirements=requirements,
            chosen=scaffold.Chosen(mxnet, python, with_),
        )
    for path in written:
        click.echo(f"Wrote {os.path.relpath(path)}")
    settings = config.read(folder / config.FILE_NAME)
    tracked, is_application = settings["branches"][0], settings["opperf"]["suite"] is None
    if wheels:
        click.echo(f"It tracks the wheels of {tracked} in {wheels}.")
    elif (repo or github) and not requirements:
        click.echo(f"It tracks the branch {tracked}.")
    if is_application:
        click.echo(_ABOUT_CASES.format(folder=os.path.relpath(folder)))
    if not github:
        click.echo(f"Next: cd {shlex.quote(str(folder))} && opperf track")
    elif wheels:
        click.echo(f"Next: {_PAGES} Then call {workflows.OF_WHEELS} from your own workflow, as its first lines show.")
    else:
        click.echo(f"Next: {_PAGES}\n{_ABOUT_SCHEDULES}")
        if runner == workflows.DEFAULT_RUNNER and not is_application:
            click.echo(_ABOUT_MEMORY)
    return 0


def _update(folder: Path, runner: str | None, wheels: Path | None, *, renew_packages: bool) -> int:
    with progress.shown():
        done = updating.update(folder, runner=runner, wheels=wheels)
        renewed = renewing.renew(folder.resolve()) if renew_packages else []
    for path in done.written:
        click.echo(f"Updated {os.path.relpath(path)}")
    for path, merge in done.unmerged.items():
        click.echo(
            f"Left {os.path.relpath(path)} as it is: your edits and the update change the same lines. "
            f"Settle the marked places in {merge.name}, and rename it to {path.name}."
        )
    if renewed:
        click.echo(
            f"Renewed {', '.join(renewed)}. New series start from here; commit {RENEWAL_FILE} with the workspace."
        )
    if not (done.written or done.unmerged or renewed):
        click.echo("Everything is up to date.")
    return int(bool(done.unmerged))
