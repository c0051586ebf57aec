"""Chooses the cases that a change to MXNet's sources can reach."""
