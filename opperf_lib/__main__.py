"""`python -m opperf_lib` is the `opperf` command."""

from opperf_lib.cli.main import main

main()
