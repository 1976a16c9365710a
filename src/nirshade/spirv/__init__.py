"""SPIR-V in and out. The reader and the writer share the grammar, and the facts in common.py."""
