"""A measuring process: imports MXNet once, then serves one session after another."""

import contextlib
import gc
import os
import sys
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

from opperf_lib.measure import heap, quick_import
from opperf_lib.system import process_tree


def main() -> None:
    quick_import.import_mxnet()
    from opperf_lib.measure import inputs, kinds, placement, registry
    from opperf_lib.measure.session import Responder

    placement.check_imported_build()
    registry.registered_names()
    kinds.load_all()
    inputs.draw_ahead()
    gc.freeze()  # or a fork's first collection would copy every page of the import
    process_tree.adopt_orphans()
    driver = Connection(int(sys.argv[1]))
    driver.send(None)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            fork = driver.recv()
            with Connection(recv_handle(driver)) as connection:
                child = heap.fork() if fork else None
                if not child:
                    connection.send(os.getpid())
                    Responder().serve(connection)
                if child == 0:
                    os._exit(0)  # MXNet's exit handlers abort or hang in a fork
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) if child else 0
            if process_tree.end_descendants() and not child:
                break  # what it has imported may count on them, so the next case needs a new process
            driver.send(code)
    os._exit(0)


if __name__ == "__main__":
    main()
