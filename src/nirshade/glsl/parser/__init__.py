"""The parser and checker. One pass turns tokens into checked GLSL IR, so there is no syntax tree in between."""
