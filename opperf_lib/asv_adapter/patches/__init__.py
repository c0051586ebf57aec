"""Every change made to asv 0.6.6, each with its reason. A plugin has no other way in. Importing one applies it."""
