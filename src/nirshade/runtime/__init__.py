"""Runs compiled shaders on NumPy arrays: checks and binds what the caller gives, and keeps the threads."""
