"""The answers beyond the rates: whether like people are treated alike, why, and where."""

import numpy as np
import pandas as pd

from falcc_db.auditing.attributes import by_group
from falcc_db.auditing.controls import SCORE, Controls
from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.measurements import Basis, Turning, Verdict
from falcc_db.auditing.people import People
from falcc_db.auditing.question import Question
from falcc_db.auditing.treatment.own import own_decisions
from falcc_db.auditing.treatment.study import ADJUSTED, TESTED, Study
from falcc_db.compiler.counts import Measures
from falcc_db.compiler.outputs import PREDICTION
from falcc_db.impact import SMALL_SHARE
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.schema.columns import ascii_lower

RAW = [*GROUP, "reference_group", "people", "rate", "impact_ratio", "gap", "adverse_ratio"]
RAW += ["p_value", "beyond_chance", "shortfall"]
IN_SCORE_UNITS = {"adjusted_gap": "adjusted_difference"}


class Answers:
    """`overall` holds the whole table's rates, and `scores` its scores by group."""

    def __init__(
        self,
        people: People,
        controls: Controls,
        question: Question,
        model: Model | None,
        overall: pd.DataFrame,
        scores: pd.DataFrame,
    ) -> None:
        self._people, self._controls, self._question = people, controls, question
        self._attributes = people.population.attributes
        self.turning: Turning | None = None
        values, got = controls.values, controls.got
        if model and (own := self._own(model, model.label.index_of(overall.rate_of.iloc[0]))):
            got, self.turning = own
            values = values[[c.name for c in model.features if c.name in values]]
        self.basis = Basis(
            tuple(values),
            controls.left_out,
            () if self.turning else tuple(controls.doubtful),
            not self.turning and controls.may_hide_bias,
            len(got) if (controls.frame.falcc_chance < 1).any() else None,
            self.turning,
        )
        compared = overall[overall.impact_ratio.notna()]
        study = Study(controls, values, self._attributes, got, compared)
        self._beside: list[pd.DataFrame] = []
        gaps = self._tested(study, compared, is_score=False).rename(columns={"verdict": "impact"})
        self.gaps = gaps[[*RAW, "impact", *ADJUSTED[2:5], "adjusted_shortfall", *ADJUSTED[5:]]]
        explained = self.gaps.set_index(GROUP).eval("gap - adjusted_gap")
        self.drivers = study.drivers(explained.to_dict())
        self.pockets = self._counted(study.pockets(people.population.dialect))
        self.review = pd.DataFrame()
        if question.key:
            self.review = study.review(question.key, question.decision or PREDICTION)
        self.scores = self._scores(scores, values)
        self.beside_largest = pd.concat(self._beside, ignore_index=True)

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        names = ("gaps", "beside_largest", "drivers", "pockets", "scores", "review")
        return {name: getattr(self, name) for name in names}

    def _own(self, model: Model, good: int) -> tuple[np.ndarray, Turning] | None:
        """The model's decisions, if they are what is audited, as they are in its log."""
        decision, given = self._question.decision, self._controls.got
        got, turning = own_decisions(self._controls, model, good)
        if decision is None:
            return got, turning
        is_logged = self._people.population.log and ascii_lower(decision) == PREDICTION
        return (given, turning) if is_logged or np.array_equal(got, given, True) else None

    def _tested(self, study: Study, groups: pd.DataFrame, *, is_score: bool) -> pd.DataFrame:
        """Add each group's gap to its reference. It fails too if that to the largest group does."""
        question = self._question
        found = pd.DataFrame(columns=TESTED).astype(dict.fromkeys(ADJUSTED[2:-1], float))
        if not self.turning:
            risk = (1 - question.confidence) / (2 if question.score else 1)
            named = len(question.references) >= len(self._attributes)
            found = study.test(risk, question.confidence, is_named=named, with_pockets=not is_score)
        decided = groups[GROUP].assign(decided=groups.people - groups.get("no_decision", 0))
        matched = found[GROUP].merge(decided.drop_duplicates(GROUP), "left").decided * found.overlap
        found = found.assign(adjusted_shortfall=0 - found.adjusted_gap * matched)
        is_extra = found.duplicated(GROUP)
        self._beside.append(found[is_extra].assign(is_score=is_score))
        fails = (found.treatment == "fail").groupby([found[n] for n in GROUP]).transform("any")
        found = found.assign(treatment=found.treatment.mask(fails, "fail"))
        return groups.merge(found[~is_extra].drop(columns="reference_group"), "left", GROUP)

    def _scores(self, scores: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
        controls, name = self._controls, self._question.score
        if name is None:
            return scores.reindex(columns=[*scores, "adjusted_difference", *ADJUSTED[3:]])
        got = controls.frame[SCORE].to_numpy(float)
        values = values.drop(columns=[c for c in values if ascii_lower(c) == ascii_lower(name)])
        study = Study(controls, values, self._attributes, got, scores)
        scores = self._tested(study, scores, is_score=True).drop(columns="adjusted_shortfall")
        return scores.rename(columns=IN_SCORE_UNITS)

    def _counted(self, pockets: pd.DataFrame) -> pd.DataFrame:
        """The sample finds a pocket, and the database counts its people."""
        tests = {
            f"pocket_{n}": f"CASE WHEN {c} THEN 'in' END" for n, c in pockets.condition.items()
        }
        found = np.zeros((len(pockets), 2))
        if tests:
            counts = self._people.count([], Measures(tests))
            counts = counts.assign(got=self._controls.classes(counts.given))
            counts = counts[counts.in_whole & counts.got.notna()]
            groups = {(a, name): index for a, name, index in by_group(counts, self._attributes)}
            for n, row in enumerate(pockets.itertuples()):
                rows = counts.loc[groups[row.attribute, row.group_name]].dropna(
                    subset=f"pocket_{n}"
                )
                chosen = (rows.weight_sum * rows.got).sum()
                found[n] = rows.people.sum(), chosen / (rows.weight_sum.sum() or np.nan)
        pockets = pockets.assign(people=found[:, 0].astype("int64"), rate=found[:, 1])
        listed = [*GROUP, "condition", "people", "rate", "expected_rate", "reference_group"]
        return pockets.loc[pockets.people >= MIN_PEOPLE, listed].reset_index(drop=True)

    def verdict(self, impact: Verdict, singles: tuple[str, ...]) -> Verdict:
        """To pass, each attribute's groups that are not small must all have been cleared."""
        gaps = self.gaps[self.gaps.group_name != self.gaps.reference_group]
        if len(self.pockets) or "fail" in {
            *gaps.treatment.dropna(),
            *self.scores.treatment.dropna(),
        }:
            return "fail"
        if self.turning:
            return "inconclusive" if self.turning.turned else "pass"
        if impact == "favorable value needed":
            return impact
        if gaps.empty:
            return "too little data"
        total = self.gaps.groupby("attribute").people.transform("sum")[gaps.index]
        main = gaps[gaps.attribute.isin(singles) & (gaps.people >= SMALL_SHARE * total)]
        is_cleared = set(main.attribute) == set(singles) and (main.treatment == "pass").all()
        return "pass" if is_cleared and not self.basis.may_hide_bias else "inconclusive"
