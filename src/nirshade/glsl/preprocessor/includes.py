"""Finds and reads included files."""

from __future__ import annotations

import os

from nirshade.files import read_text


class Includes:
    """`texts` has every file that was read, by its path. Once `is_sealed`, no other exists and the disk is left alone,
    so that a shader means the same whenever and wherever it is compiled again.
    """

    def __init__(self, folders: tuple[str, ...], texts: dict[str, str] | None = None) -> None:
        self.folders = folders
        self.texts = {} if texts is None else texts
        self.is_sealed = texts is not None

    def candidates(self, name: str, beside: str | None) -> list[str]:
        """`beside` is the including file, unless the name was in angle brackets."""
        folders = ([] if beside is None else [os.path.dirname(beside)]) + list(self.folders)
        return [name] if os.path.isabs(name) else [os.path.join(folder, name) for folder in folders]

    def find(self, name: str, beside: str | None) -> str | None:
        for path in self.candidates(name, beside):
            if path not in self.texts and not self.is_sealed and os.path.isfile(path):
                self.texts[path] = read_text(path)
            if path in self.texts:
                return path
        return None
