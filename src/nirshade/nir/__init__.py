"""NIR: the SSA form where front ends and back ends meet. ir.py is the place to start reading."""

from nirshade.nir import intrinsics, opcodes, structure, texture

__all__ = ["intrinsics", "opcodes", "structure", "texture"]  # importing them fills op.OPS
