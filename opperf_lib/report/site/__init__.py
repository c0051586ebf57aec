"""The static site, which needs no network and no server."""
