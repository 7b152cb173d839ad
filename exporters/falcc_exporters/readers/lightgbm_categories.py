"""Work out which columns LightGBM's lists of categories belong to.

It keeps a list for each column that had pandas' category dtype, in order, and does not say which
columns those were. Apart from that, it records the columns that it splits as categories. The two
are the same by default, but an ordered category is split as a number, and `categorical_feature`
can name plain integers.
"""

import math
import re
from typing import Any

import pandas as pd

from falcc_exporters.errors import ExportError

_FIX = "Fit it with unordered category columns, and leave categorical_feature at 'auto'."
_LESS_THAN_A_ROW = 1e-9


def categories(model: Any) -> dict[int, list[Any]]:
    """Give the lists to the columns that are split as categories. Only rows can confirm that."""
    lists = model.booster_.pandas_categorical
    if not lists:
        return {}
    text = model.booster_.model_to_string(num_iteration=1)
    listed = re.search(r"^\[categorical_feature: (\d[\d,]*)\]$", text, re.MULTILINE)
    positions = [int(position) for position in listed[1].split(",")] if listed else []
    seen = _seen_in_fitting(model)
    if len(positions) != len(lists) or any(
        seen[position].get("max_value", -1) >= len(known)
        for position, known in zip(positions, lists, strict=True)
    ):
        raise ExportError(
            f"{type(model).__name__} does not record which columns its categories belong to. {_FIX}"
        )
    return dict(zip(positions, lists, strict=True))


def confirm(model: Any, inputs: pd.DataFrame) -> None:
    """Refuse the model unless the rows' own values put each list where `categories` does.

    LightGBM cannot be asked, since it takes whichever columns it is given as categories.
    """
    assumed = list(categories(model))
    if not assumed:
        return
    lists = model.booster_.pandas_categorical
    # Entry n is the best evidence so far, and its positions, for the first n lists.
    best: list[tuple[float, list[int]]] = [(0.0, []), *[(-math.inf, [])] * len(lists)]
    for position, seen in enumerate(_seen_in_fitting(model)):
        for number, known in reversed(list(enumerate(lists))):
            evidence = _evidence(inputs.iloc[:, position], known, seen)
            if position == assumed[number]:
                # A tie is a doubt, except where each category is its own code and so none is moved.
                is_harmless = known == list(range(len(known)))
                evidence = max(evidence, -1) + _LESS_THAN_A_ROW * (1 if is_harmless else -1)
            earlier, positions = best[number]
            best[number + 1] = max(best[number + 1], (earlier + evidence, [*positions, position]))
    for known, ours, found in zip(lists, assumed, best[-1][1], strict=True):
        if ours != found:
            raise ExportError(
                f"{type(model).__name__} does not record whether the categories {known[:5]} belong "
                f"to column {inputs.columns[ours]!r} or to {inputs.columns[found]!r}. {_FIX}"
            )


def _seen_in_fitting(model: Any) -> list[dict[str, Any]]:
    dump = model.booster_.dump_model(num_iteration=1)
    return [dump["feature_infos"].get(name, {}) for name in dump["feature_names"]]


def _evidence(column: pd.Series, known: list[Any], seen: dict[str, Any]) -> float:
    """How much more of the column looks like what the model saw, once it is turned into codes."""
    low, high = seen.get("min_value", 0), seen.get("max_value", 0)
    if high >= len(known) or high % 1 or low % 1:
        return -math.inf
    codes = {category: code for code, category in enumerate(known)}
    shares = column.astype(object).value_counts(normalize=True)
    if len(shares) and not any(value in codes for value in shares.index):
        return -math.inf
    usual = set(seen.get("values") or range(max(int(low), 0), int(high) + 1))
    gain = sum(
        share * ((codes.get(value) in usual) - (value in usual)) for value, share in shares.items()
    )
    return float(gain + (column.dtype == "category"))
