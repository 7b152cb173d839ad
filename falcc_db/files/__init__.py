"""Reading and writing files as people save them."""

from falcc_db.files.frames import read_file

__all__ = ["read_file"]
