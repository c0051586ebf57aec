"""The `opperf` command: it parses, calls and prints."""
