"""What opperf needs of the operating system: processes, files, cores, variables and the clock."""
