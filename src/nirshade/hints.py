"""The names from `typing` that only a type checker needs. Importing that takes a twelfth of a command's time."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Final, TypeAlias
else:
    Any = Final = TypeAlias = object

__all__ = ["TYPE_CHECKING", "Any", "Final", "TypeAlias"]
