"""Sanitizers, traces, coverage, printf and function calls: NIR passes on the shader as written, and their reports.

`instruments.py` is the way in. Nothing here is imported until one of them is asked for.
"""
