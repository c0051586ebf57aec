"""All that knows asv: the plugin, its environment, its patches, and the runs that `track` asks of it."""
