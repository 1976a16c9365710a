"""The CPU back end: NIR to SIMD machine code, with one invocation to a lane. compiler.py has the order of the steps."""
