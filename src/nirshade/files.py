"""Reads files in one way, and writes them so that a failure loses nothing."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Sized

from nirshade import limits
from nirshade.errors import CompileError, Diagnostic

_USUAL_BYTES = 1 << 16
_STANDARD_STREAMS = {"/dev/stdout": "1", "/dev/stderr": "2"}


def read_bytes(path: str | int | os.PathLike[str]) -> bytes:
    """A number is a descriptor, which stays open."""
    with open(path, "rb", closefd=not isinstance(path, int)) as file:
        data = file.read(_USUAL_BYTES)  # asking for the limit at once would allocate that much
        data += file.read(limits.FILE_BYTES) if len(data) == _USUAL_BYTES else b""
    check_size(data, "<stdin>" if isinstance(path, int) else os.fspath(path))
    return data


def check_size(content: Sized, name: str) -> None:
    if len(content) > limits.FILE_BYTES:
        raise CompileError(Diagnostic(f"the input is past the limit of {limits.FILE_BYTES} bytes", name))


def decoded(data: bytes | bytearray | memoryview) -> str:
    """Without a BOM, and with plain line ends. Only comments can have more than ASCII, so their encoding is moot."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def read_text(path: str | os.PathLike[str]) -> str:
    return decoded(read_bytes(path))


def _descriptor(path: str | os.PathLike[str]) -> int | None:
    """That which a name such as /dev/stdout or /dev/fd/3 stands for."""
    folder, number = os.path.split(path)
    number = number if folder in ("/dev/fd", "/proc/self/fd") else _STANDARD_STREAMS.get(os.fspath(path), "")
    return int(number) if number.isdecimal() and os.path.exists(path) else None


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a device, a pipe or an open descriptor. Behind the last can be a file that a shell appends to."""
    return _descriptor(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """The file ends up with all of the data or as it was. A stream is simply written to."""
    try:
        if is_stream(path) or not os.path.basename(path):
            descriptor = _descriptor(path)
            if descriptor == 1:
                sys.stdout.flush()
            with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream:
                stream.write(data)
        elif os.path.exists(path) and not os.access(path, os.W_OK):  # renaming would not ask
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        else:
            replace(os.path.realpath(path), data, os.stat(path).st_mode & 0o777 if os.path.exists(path) else None)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def replace(path: str | os.PathLike[str], data: bytes, mode: int | None) -> None:
    """In one step, whatever has that name, even a link. Without a `mode` the umask decides."""
    temporary = os.path.join(os.path.dirname(path), f".nirshade-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as file:
            file.write(data)
        if mode is not None:
            os.chmod(temporary, mode)
        os.replace(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.unlink(temporary)
