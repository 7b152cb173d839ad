"""The errors for a model that cannot be exported, and the limit on a tree's depth."""

MAX_DEPTH = 100


class ExportError(ValueError):
    """The estimator cannot be exported exactly. The message names the part and the fix."""


def check_depth(depth: int, estimator: object) -> None:
    if depth > MAX_DEPTH:
        raise ExportError(
            f"{type(estimator).__name__} has a tree deeper than the limit of {MAX_DEPTH} levels. "
            "Fit it with a smaller max_depth."
        )


def offset_error(estimator: object, argument: str) -> ExportError:
    return ExportError(
        f"{type(estimator).__name__}'s first tree shows that it was fitted on {argument}. The "
        "model does not hold that offset, so its trees give only a part of its score. Fit it with "
        "the offset as an ordinary column, or add the offset to its raw scores yourself."
    )
