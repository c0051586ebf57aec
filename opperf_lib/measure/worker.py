"""A measuring process: imports MXNet once, then serves one session after another."""

import contextlib
import gc
import os
import sys
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

from opperf_lib.measure import quick_import


def main() -> None:
    quick_import.import_mxnet()
    from opperf_lib.measure import inputs, kinds, placement, registry
    from opperf_lib.measure.session import Responder

    placement.check_imported_build()
    registry.registered_names()
    kinds.load_all()
    inputs.draw_ahead()
    gc.freeze()  # or a fork's first collection would copy every page of the import
    driver = Connection(int(sys.argv[1]))
    driver.send(None)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            fork = driver.recv()
            with Connection(recv_handle(driver)) as connection:
                child = os.fork() if fork else None
                if not child:
                    connection.send(os.getpid())
                    Responder().serve(connection)
                if child == 0:
                    os._exit(0)  # MXNet's exit handlers abort or hang in a fork
            driver.send(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) if child else 0)
    os._exit(0)


if __name__ == "__main__":
    main()
