"""Passes over NIR, one to a file. Each takes a shader and returns whether it changed anything."""
