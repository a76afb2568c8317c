"""Where the book's own files are: inside the wheel when installed, or at the top of a checkout."""

from pathlib import Path

_PACKAGED = Path(__file__).parent / "_resources"
IN_CHECKOUT = not _PACKAGED.is_dir()
ROOT = Path(__file__).parents[2] if IN_CHECKOUT else _PACKAGED
