"""The table that an audit counts."""

from falcc_db.sources.table import Source

__all__ = ["Source"]
