"""Drives asv: the plugin, its environment and patches, workspaces, and `track`."""
