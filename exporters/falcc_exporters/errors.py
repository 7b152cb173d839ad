"""The error for a model that cannot be exported, and the limit on a tree's depth."""

MAX_DEPTH = 100


class ExportError(ValueError):
    """The estimator cannot be exported exactly. The message names the part and the fix."""


def check_depth(depth: int, estimator: object) -> None:
    if depth > MAX_DEPTH:
        raise ExportError(
            f"{type(estimator).__name__} has a tree deeper than the limit of {MAX_DEPTH} levels. "
            "Fit it with a smaller max_depth."
        )
