"""GLSL IR as S-expressions. forms.py has the one table that the printer and the reader both follow."""
