"""A search for less discriminatory alternatives, as the terminal and the document show it."""

import pandas as pd

from falcc_db.auditing.reporting.text_tables import formatted, percent, ratio, with_limits
from falcc_db.training.evaluation.differences import (
    COMPARABLE_COST,
    LESS_DISCRIMINATORY,
    UNCLEAR_COST,
)


def search_findings(search: pd.DataFrame) -> list[str]:
    """The result in sentences, starting with the most important."""
    incumbent, tried = search.iloc[0], len(search) - 1
    better = search[search.verdict == LESS_DISCRIMINATORY]
    against = f"than the incumbent ({incumbent.alternative}) at a comparable cost"
    found = f"None of {tried} alternatives is clearly fairer {against}."
    if len(better):
        best = better.loc[better.impact_ratio.idxmax()]
        found = (
            f"{len(better)} of {tried} alternatives {'is' if len(better) == 1 else 'are'} fairer "
            f"{against}, and {better.blind.eq(True).sum()} of those can decide without a sensitive "
            f"column. The highest impact ratio among them is {ratio(best.impact_ratio)} "
            f"({best.alternative}), against {ratio(incumbent.impact_ratio)}."
        )
    if unclear := search.verdict.eq(UNCLEAR_COST).sum():
        found += f" The cost of {unclear} that {'is' if unclear == 1 else 'are'} fairer is unclear."
    return [
        found,
        f"Each approves {percent(incumbent.approval_rate)} of the same {incumbent.held_out:,.0f} "
        "held-out rows. Fairer means that the whole interval of the gain in the impact ratio is "
        f"above zero. A cost is comparable if its whole interval is at most "
        f"{COMPARABLE_COST:.0%} above the incumbent's. In each column, the intervals hold all "
        "together with 95% confidence.",
    ]


def search_table(search: pd.DataFrame) -> pd.DataFrame:
    def interval(name: str, form: str) -> list[str]:
        return with_limits(form.format, *(search[name + end] for end in ("", "_low", "_high")))

    return pd.DataFrame(
        {
            "alternative": search.alternative,
            "verdict": search.verdict,
            "impact ratio": search.impact_ratio.map(ratio),
            "gain": interval("ratio_gain", "{:+.2f}"),
            "cost": formatted(search.cost, ".3f"),
            "extra cost": interval("extra_cost", "{:+.3f}"),
            "local bias": search.local_bias.map(percent),
        }
    )
