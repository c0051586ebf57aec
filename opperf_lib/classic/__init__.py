"""OpPerf's API and command line, as adapters over the catalogue and the measuring core.

The module `opperf` and the folders keep OpPerf's layout, since scripts import them by those names.
"""
