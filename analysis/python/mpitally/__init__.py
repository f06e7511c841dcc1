"""Reads mpitally's profiles, and marks regions in Python programs."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ._region import region

if TYPE_CHECKING:
    from .profile import Profile

__all__ = ["ProfileError", "open", "region"]


class ProfileError(Exception):
    """The file is not a profile that this version can read."""


def open(path: str | os.PathLike[str]) -> Profile:
    """Opens a profile's HDF5 file, whose tables are then attributes holding pandas frames."""
    # Not at the top: a rank that only marks regions must not load pandas or a second HDF5.
    from .profile import Profile

    return Profile(path)
