"""Lowers linked GLSL IR to NIR, keeping every variable and statement as written."""
