"""Regions, through the profiler's library if that is loaded in this process."""

from __future__ import annotations

import contextlib
import ctypes
import os
from typing import Any, Callable, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Marker = Callable[[bytes], object]


def _find_markers() -> tuple[Marker, Marker]:
    # Loading the library ourselves would make every run of the program write a profile.
    try:
        library = ctypes.PyDLL("libmpitally.so.0", mode=os.RTLD_NOLOAD)
    except (OSError, AttributeError):
        return (lambda name: None), (lambda name: None)
    return library.mpitally_region_begin, library.mpitally_region_end


_begin, _end = _find_markers()


class Region(contextlib.ContextDecorator):
    """Holds no state but its name, so one may be entered recursively and from any thread."""

    def __init__(self, name: str) -> None:
        self._name = name.encode(errors="backslashreplace")

    def __enter__(self) -> None:
        _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _end(self._name)


@overload
def region(name: str) -> Region: ...
@overload
def region(name: Function) -> Function: ...
def region(name: str | Function) -> Region | Function:
    """Marks a region: `with region("solve"):`, `@region("solve")`, or `@region` alone, which takes
    the function's name. It does nothing unless the program runs under the profiler."""
    if isinstance(name, str):
        return Region(name)
    return Region(name.__qualname__)(name)
