"""Linking: the sources of one stage into one unit, its bindings and locations, and stages to one another."""
