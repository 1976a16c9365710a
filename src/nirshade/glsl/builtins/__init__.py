"""The built-in functions, variables and constants, as tables."""
