"""Sets damaged files of the history aside, so that one of them never blocks the rest."""

import json
import logging
import time
from pathlib import Path

from opperf_lib import storage
from opperf_lib.archive import explanations, identities, merged, note_files, results, sweep_files, verdict_files
from opperf_lib.errors import BadInput
from opperf_lib.system import files

log = logging.getLogger(__name__)

_RECORDS: dict[str, type] = {
    note_files.NOTES: note_files.Notes,
    verdict_files.VERDICTS: verdict_files.StoredComparison,
    explanations.ENDING: explanations.StoredExplanation,
    sweep_files.ENDING: sweep_files.StoredSweep,
    ".record": identities.Identities,
}
_MACHINE_FIELDS = ("machine", "arch", "cpu", "num_cpu", "os", "ram")


def repair(results_dir: Path, stamp: Path) -> None:
    """Checks what has changed since `stamp` was last written, which keeps a long history quick."""
    checked = stamp.stat().st_mtime if stamp.exists() else 0
    patterns = ("benchmarks.json", "*.record", "*.draft", "*/*.*")
    for path in sorted(path for pattern in patterns for path in results_dir.glob(pattern)):
        if path.suffix == ".draft":  # a write that a kill cut short; the file itself is intact
            path.unlink()
        elif path.stat().st_ctime >= checked and path.suffix in (".json", *_RECORDS) and not _is_whole(path):
            _mend(path)
    for path in results.result_files(results_dir):
        if not (machine_file := path.with_name("machine.json")).exists():  # asv would pass over the whole folder
            params = json.loads(path.read_bytes())["params"]
            files.write_whole(
                machine_file, json.dumps({name: params.get(name) for name in _MACHINE_FIELDS} | {"version": 1})
            )
    files.write_whole(stamp, "")


def _mend(path: Path) -> None:
    """Of two machines' versions of a file, the fuller is kept. Those of the identities are joined."""
    records, content = merged.records_in(path), path.read_bytes()
    if path.name == identities.FILE_NAME:
        identities.save(path.parent, identities.load(path.parent))
    elif records:
        files.write_whole(path, max(records, key=len))
    if len(records) > 1 and _is_whole(path):
        log.info("%s was written on two sides of a merge, and is now settled", path)
        return
    aside = path.with_name(f"{path.name}.{time.time_ns()}.damaged")
    files.write_whole(aside, content)
    if not _is_whole(path):
        path.unlink()
    log.warning("%s is damaged, and is set aside as %s. `opperf track` makes up for it", path, aside.name)


def _is_whole(path: Path) -> bool:
    try:
        if path.name in ("machine.json", "benchmarks.json"):
            return "version" in json.loads(path.read_bytes())
        if path.suffix == ".json":
            return bool(results.read_measurement(path).commit)
        if path.suffix == ".record" and path.name != identities.FILE_NAME:  # its reader lies in a room above
            return bool(storage.read(path))
        storage.load(path, _RECORDS[path.suffix])
    except storage.NewerFormat:  # it is reported where it is read
        return True
    except (ValueError, TypeError, RecursionError, BadInput):
        return False
    return True
