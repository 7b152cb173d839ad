"""Every stated limit. docs/reference/limits.md explains them."""

from falcc_db.errors import LimitError

MIN_ROWS = 20
MIN_PEOPLE = 10
"""No stored centroid or ordinary category describes fewer people than this."""
MIN_GROUP = 20
"""A smaller group is too small to assess, and is decided by the neutral rule."""

MAX_COLUMNS = 1_000
MAX_CATEGORIES = 20_000
MAX_SENSITIVE_VALUES = 1_000
MAX_SEGMENTS = 1_000
MAX_GROUPS = 256
MAX_COMBINATIONS = 10**18
MAX_REGIONS = 128
MAX_MODEL_BYTES = 100_000_000
MAX_SPLITS = 50_000
MAX_SQL_BYTES = 30_000_000


def require_at_most(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise LimitError(f"{count:,} {what} is past the limit of {limit:,}. {fix}")
