"""Where a build comes from: releases, wheels, folders and source, and the cache that holds them."""
