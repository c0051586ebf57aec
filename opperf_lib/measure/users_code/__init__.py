"""What a user's asv benchmarks need inside a build, under asv's own script and in pairs."""
