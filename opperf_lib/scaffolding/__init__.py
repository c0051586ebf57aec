"""`opperf init`: writes a workspace and its workflows, and brings them up to date."""
