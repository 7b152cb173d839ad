"""The answers beyond the rates: whether like people are treated alike, why, and where."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd

from falcc_db.auditing.attributes import by_group
from falcc_db.auditing.controls import SCORE, Controls
from falcc_db.auditing.disclosure import GROUP, POCKET
from falcc_db.auditing.makers import own_decisions
from falcc_db.auditing.measurements import Basis, Verdict
from falcc_db.auditing.treatment.study import LIMITS, Study
from falcc_db.compiler.counts import Measures
from falcc_db.impact import SMALL_SHARE
from falcc_db.limits import MIN_PEOPLE
from falcc_db.schema.columns import ascii_lower

GAPS = [
    *GROUP,
    *("reference_group", "people", "rate", "impact_ratio", "gap", "adverse_ratio", "p_value"),
    *("beyond_chance", "shortfall", "impact"),
    *("adjusted_gap", *LIMITS, "adjusted_shortfall", "overlap", "treatment"),
]
IN_POCKET = "fails in a pocket"
Count: TypeAlias = Callable[[Measures], pd.DataFrame]


class Answers:
    """`overall` holds the whole table's rates, and `scores` its scores by group.

    `count` gives the audit's counts with further keys, as they are kept in `by_pocket`.
    """

    def __init__(
        self, controls: Controls, overall: pd.DataFrame, scores: pd.DataFrame, count: Count
    ) -> None:
        self._controls, question, model = controls, controls.question, controls.model
        values, got, turning = controls.values, controls.got, None
        if model and (
            own := own_decisions(controls, model, model.label.index_of(overall.rate_of.iloc[0]))
        ):
            got, turning = own
            values = values[[c.name for c in model.features if c.name in values]]
        doubts = () if turning else tuple(controls.doubts())
        sampled = len(got) if (controls.frame.falcc_chance < 1).any() else None
        self.basis = Basis(tuple(values), controls.left_out, doubts, sampled, turning)
        self.by_pocket: pd.DataFrame | None = None
        compared = overall[overall.impact_ratio.notna()]
        study = Study(controls, values, got, compared)
        gaps, beside = self._tested(study, compared, is_score=False)
        gaps = gaps.rename(columns={"verdict": "impact"})[GAPS]
        scores, of_scores = self._scores(scores, values)
        pockets = self._counted(study.pockets(), count)
        has_pocket = gaps.set_index(GROUP).index.isin(pockets.set_index(GROUP).index)
        gaps["treatment"] = gaps.treatment.mask(has_pocket & gaps.treatment.ne("fail"), IN_POCKET)
        self.frames = {
            "gaps": gaps,
            "scores": scores,
            "beside_largest": pd.concat([beside, of_scores], ignore_index=True),
            "drivers": study.drivers(gaps.set_index(GROUP).eval("gap - adjusted_gap").to_dict()),
            "pockets": pockets,
            "review": study.review(question.key) if question.key else pd.DataFrame(),
        }

    def _tested(
        self, study: Study, groups: pd.DataFrame, *, is_score: bool
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give the groups with their gaps to the reference, and any gaps to the largest group.

        A group fails if either of its gaps does.
        """
        if not self.basis.turning:
            study.test(with_pockets=not is_score)
        found = study.gaps
        decided = groups[GROUP].assign(decided=groups.people - groups.get("no_decision", 0))
        matched = found[GROUP].merge(decided.drop_duplicates(GROUP), "left").decided * found.overlap
        found = found.assign(adjusted_shortfall=0 - found.adjusted_gap * matched)
        is_extra = found.duplicated(GROUP)
        beside = found[is_extra].assign(is_score=is_score)
        fails = (found.treatment == "fail").groupby([found[n] for n in GROUP]).transform("any")
        found = found.assign(treatment=found.treatment.mask(fails, "fail"))
        return groups.merge(found[~is_extra].drop(columns="reference_group"), "left", GROUP), beside

    def _scores(
        self, scores: pd.DataFrame, values: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        controls, name = self._controls, self._controls.question.score
        if name is None:
            added = ["adjusted_difference", *LIMITS, "overlap", "treatment"]
            return scores.reindex(columns=[*scores, *added]), None
        got = controls.frame[SCORE].to_numpy(float)
        values = values.drop(columns=[c for c in values if ascii_lower(c) == ascii_lower(name)])
        study = Study(controls, values, got, scores)
        scores, beside = self._tested(study, scores, is_score=True)
        scores = scores.rename(columns={"adjusted_gap": "adjusted_difference"})
        return scores.drop(columns="adjusted_shortfall"), beside

    def _counted(self, pockets: pd.DataFrame, count: Count) -> pd.DataFrame:
        """The sample finds a pocket, and the database counts its people."""
        tests = {
            f"{POCKET}{n}": f"CASE WHEN {c} THEN 'in' END" for n, c in pockets.condition.items()
        }
        found, attributes = np.zeros((len(pockets), 2)), self._controls.attributes
        if tests:
            self.by_pocket = counts = count(Measures(tests))
            counts = counts[counts.in_whole & counts.decided_as.notna()]
            groups = {(a, name): index for a, name, index in by_group(counts, attributes)}
            for n, row in enumerate(pockets.itertuples()):
                rows = counts.loc[groups[row.attribute, row.group_name]]
                rows = rows.dropna(subset=f"{POCKET}{n}")
                chosen = (rows.weight_sum * self._controls.classes(rows.given)).sum()
                found[n] = rows.people.sum(), chosen / (rows.weight_sum.sum() or np.nan)
        pockets = pockets.assign(people=found[:, 0].astype("int64"), rate=found[:, 1])
        listed = [*GROUP, "condition", "people", "rate", "expected_rate", "reference_group"]
        return pockets.loc[pockets.people >= MIN_PEOPLE, listed]

    def verdict(self, impact: Verdict, singles: tuple[str, ...]) -> Verdict:
        """To pass, each attribute's groups that are not small must all have been cleared."""
        every, scores, turning = self.frames["gaps"], self.frames["scores"], self.basis.turning
        gaps = every[every.group_name != every.reference_group]
        verdicts = {*gaps.treatment.dropna(), *scores.treatment.dropna()}
        if len(self.frames["pockets"]) or "fail" in verdicts:
            return "fail"
        if turning:
            return "inconclusive" if turning.turned or turning.uncounted else "pass"
        if impact == "favorable value needed":
            return impact
        if gaps.empty:
            return "too little data"
        total = every.groupby("attribute").people.transform("sum")[gaps.index]
        main = gaps[gaps.attribute.isin(singles) & (gaps.people >= SMALL_SHARE * total)]
        is_cleared = set(main.attribute) == set(singles) and (main.treatment == "pass").all()
        return "pass" if is_cleared and not self.basis.restating else "inconclusive"
