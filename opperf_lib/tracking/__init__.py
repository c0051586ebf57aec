"""`opperf track`: which revisions to measure, judge, check again and explain."""
