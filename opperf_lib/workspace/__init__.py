"""A folder with asv.conf.json: its settings, and what follows from them."""
