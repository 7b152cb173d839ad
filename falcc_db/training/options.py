"""The options of training. They are checked before any work is done."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from falcc_db import limits
from falcc_db.errors import OptionError
from falcc_db.metrics import Metric
from falcc_db.model.baseline import Compared
from falcc_db.model.model import OnUnknown
from falcc_db.options.declaring import Option, Section, checked, declared
from falcc_db.options.kinds import (
    BANDS,
    PROBABILITIES,
    Edges,
    Probabilities,
    by_column,
    listed,
    numbers,
)
from falcc_db.schema.columns import LARGEST, ascii_lower
from falcc_db.schema.probabilities import columns_of, require_well_formed

PoolName = Literal["auto", "adaboost", "random_forest", "adafair"]
Proxy = Literal["reweigh", "remove", "none"]
RegionRule = Literal["auto", "log_means", "elbow"]
PAPER_POOLS = ("adaboost", "random_forest")
FIRST, COLUMNS, PAPER = Section.FIRST, Section.COLUMNS, Section.PAPER
REGIONS_ONLY = "It affects only how regions are drawn."


def _pool(given: Any) -> Any:
    pool = listed(given) or []
    return pool[0] if len(pool) == 1 and pool[0] in get_args(PoolName) else pool


def _seed(given: Any) -> Any:
    is_drawn = given is None or isinstance(given, np.random.RandomState)
    return int(np.random.default_rng(given).integers(2**31)) if is_drawn else given


def _json_file(path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (ValueError, TypeError) as error:
        raise OptionError(
            f"The file is not JSON in UTF-8 that holds an object ({error})."
        ) from error


def _range(ends: tuple[float | None, float | None]) -> tuple[float, float]:
    """An open end is the largest number that a model reads, since JSON has no infinity."""
    low = -LARGEST if ends[0] is None else max(ends[0], -LARGEST)
    high = LARGEST if ends[1] is None else min(ends[1], LARGEST)
    if not low < high:
        raise ValueError
    return low, high


Range = Annotated[tuple[float | None, float | None], AfterValidator(_range)]
Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[list[str | int], BeforeValidator(lambda given: listed(given) or [])]
NONE_AS_TEXT = BeforeValidator(lambda given: None if str(given).lower() == "none" else given)
"""Neither a flag nor TOML has a None."""
NO_NAMES: Any = ()


def _columns(help: str, section: Section) -> Option:
    return Option(help, "COL", section, wanted="a list of column names")


class Options(BaseModel):
    """Each field is also a parameter of FalccClassifier and of `train`, and a flag."""

    model_config = ConfigDict(frozen=True)

    sensitive: Annotated[
        Names, _columns("The columns whose combined values make the groups.", FIRST)
    ] = NO_NAMES
    favorable: Annotated[
        Any, Option("The label value that is good for the person.", "VALUE", FIRST)
    ] = None
    exclude: Annotated[Names, _columns("Columns not to learn from.", FIRST)] = NO_NAMES
    blind: Annotated[bool, Option("Never read a sensitive column when scoring.", section=FIRST)] = (
        False
    )
    accuracy_weight: Annotated[
        Share, Option("From 0, the fairest model, to 1, the plain risk model.", section=FIRST)
    ] = 0.5
    allow_proxies: Annotated[
        bool, Option("Let a blind model use any column to even out the groups.")
    ] = False
    include: Annotated[
        Names,
        _columns("Columns to learn from although the defaults would leave them out.", COLUMNS),
    ] = NO_NAMES
    person: Annotated[
        str | int | None,
        Option(
            "The column that says which rows belong to the same person.",
            "COL",
            COLUMNS,
            wanted="the name of one column",
            otherwise="it is found from the rows",
        ),
    ] = None
    bands: Annotated[Edges | None, BANDS] = None
    group_probabilities: Annotated[Probabilities | None, PROBABILITIES] = None
    metric: Annotated[Metric, Option("What counts as bias.")] = "demographic_parity"
    cost_ratio: Annotated[
        Annotated[float, Field(ge=0.001, le=1_000)] | None,
        Option(
            "What a wrongly favourable decision costs, as a multiple of a wrongly unfavourable one."
        ),
    ] = None
    approval_rate: Annotated[
        Annotated[float, Field(gt=0, lt=1)] | None,
        Option("The share of people who get the favourable decision."),
    ] = None
    monotone: Annotated[
        dict[str, Literal[1, -1]] | None,
        Option(
            "For some columns, 1 if more never counts against a person, or -1 if less never does.",
            "COL=1|-1",
            wanted="1 or -1 for each column, such as {'income': 1, 'debt': -1}",
            parse=by_column(int),
        ),
    ] = None
    interactions: Annotated[
        bool, Option("Whether a line of the scorecard may read several columns.")
    ] = True
    special_codes: Annotated[
        dict[str, list[float]] | None,
        Option(
            "For some columns, the numbers that are codes and not amounts.",
            "COL=N,N",
            COLUMNS,
            wanted="a list of numbers for each column, such as {'balance': [-9, -8]}",
            parse=by_column(numbers),
        ),
    ] = None
    bounds: Annotated[
        dict[str, Range] | None,
        Option(
            "For some columns, the lowest and the highest number that give a basis for a decision.",
            "COL=LOW,HIGH",
            COLUMNS,
            wanted="a lower and a higher number for each column, such as {'dti': (0, 0.65)}",
            otherwise="they are learned from the rows",
            parse=by_column(numbers),
        ),
    ] = None
    min_impact_ratio: Annotated[
        Literal["auto"] | Share | None,
        NONE_AS_TEXT,
        Option(
            "A floor on the four-fifths ratio. `auto` meets 0.8 where that costs little.",
            "RATIO|auto|none",
            wanted="'auto', None or a number from 0 to 1",
        ),
    ] = "auto"
    max_rate_shift: Annotated[
        Literal["auto"] | Annotated[float, Field(ge=0)] | None,
        NONE_AS_TEXT,
        Option(
            "How far the share of the rarer decision may move from the compared model's, as a "
            "fraction of it. `auto` keeps the rate of a model of your own, or else allows 0.25.",
            "FRACTION|auto|none",
            wanted="'auto', None or a number from 0",
        ),
    ] = "auto"
    reasons: Annotated[
        dict[str, dict[str, str | list[str]]] | None,
        Option(
            "Groups of columns, each with a reason code and wording. The flag takes a JSON file.",
            "FILE",
            wanted="columns and wording by code: {'R1': {'columns': ['debt'], 'wording': 'Debts'}}",
            parse=_json_file,
        ),
    ] = None
    reason_baseline: Annotated[Compared, Option("Whom reasons compare a person with.")] = "approved"
    on_unknown: Annotated[
        OnUnknown, Option("What to do on rows that the model has no basis for.")
    ] = "abstain"
    pool: Annotated[
        PoolName | Annotated[list[Any], Field(min_length=1)],
        BeforeValidator(_pool),
        Option(
            "The classifiers to choose from, or your own models, saved boosters or score columns.",
            "|".join([*get_args(PoolName), "COL", "FILE"]),
            wanted="'auto', 'adaboost', 'random_forest', 'adafair' or a list of models and columns",
            repeats=True,
        ),
    ] = "auto"
    distill: Annotated[
        bool, Option("Deploy the small default model, which learns from the models in `pool`.")
    ] = False
    random_state: Annotated[
        int,
        Field(ge=0, lt=2**32),
        BeforeValidator(_seed),
        Option("The same seed and rows give the same model, on any number of cores."),
    ] = 0
    n_regions: Annotated[
        RegionRule | Annotated[int, Field(ge=1)],
        Option(
            "The number of regions, or the way to choose it. 1 is global fairness.",
            "|".join(["NUMBER", *get_args(RegionRule)]),
            PAPER,
            wanted="'auto', 'log_means', 'elbow' or a whole number from 1",
        ),
    ] = "auto"
    per_group: Annotated[
        bool, Option("Also train `adaboost` or `random_forest` on each group alone.", section=PAPER)
    ] = False
    proxy: Annotated[
        Proxy,
        Option(
            f"How columns that correlate with a sensitive one count. {REGIONS_ONLY} "
            "The classifiers still learn from those columns.",
            section=PAPER,
        ),
    ] = "none"
    proxy_threshold: Annotated[
        Share,
        Option(f"The correlation above which `remove` drops a column. {REGIONS_ONLY}", "", PAPER),
    ] = 0.5
    proxy_exempt: Annotated[
        Names, _columns(f"Columns that `proxy` leaves as they are. {REGIONS_ONLY}", PAPER)
    ] = NO_NAMES

    @property
    def asked_floor(self) -> float:
        """This is the impact ratio that must be met at any cost, or 0."""
        return 0.0 if self.min_impact_ratio == "auto" else self.min_impact_ratio or 0.0

    @property
    def is_plain(self) -> bool:
        """The plain risk model pays no regard to groups."""
        return self.accuracy_weight == 1 and not self.asked_floor

    @property
    def avoids_proxies(self) -> bool:
        return self.blind and not self.allow_proxies

    @property
    def has_one_cutoff(self) -> bool:
        """Cut-offs by region would let the columns that draw the regions act as proxies."""
        return self.is_plain or self.avoids_proxies

    def naming_columns(self) -> dict[str, Any]:
        """Give the options that name columns, which a file may spell in its own way."""
        forms = {name: option.form for name, option in declared(Options).items()}
        return {name: getattr(self, name) for name in forms if forms[name].startswith("COL")}

    def as_json(self) -> dict[str, Any]:
        """Give the options as they are stored, where an estimator is only its name."""
        stored = self.model_dump(mode="json", exclude={"pool", "favorable"})
        pool = self.pool if isinstance(self.pool, str) else list(map(estimator_name, self.pool))
        plain = isinstance(self.favorable, str | int | float | None)
        return stored | {
            "pool": pool,
            "favorable": self.favorable if plain else str(self.favorable),
        }


def estimator_name(estimator: Any) -> str:
    """A column goes by its name, a file by its name without folders, and a model by its class."""
    if isinstance(estimator, str | Path):
        return Path(estimator).name if Path(estimator).is_file() else str(estimator)
    steps = getattr(estimator, "steps", None)
    return estimator_name(steps[-1][1]) if steps else type(estimator).__name__


def check_options(given: Mapping[str, Any]) -> Options:
    options = Options(**checked(Options, given))
    _check_together(options)
    return _without_estimated(options)


def _without_estimated(options: Options) -> Options:
    """An estimated attribute has no column, and its probabilities are read though never learned."""
    estimated = options.group_probabilities or {}
    require_well_formed(estimated)
    if estimated and not options.blind:
        raise OptionError("An estimated group must not decide anything. Add the option blind.")
    if not (estimated or options.sensitive or options.is_plain):
        raise OptionError(
            "sensitive=[] is not valid. Name at least one column, or give group_probabilities. "
            "Only the plain risk model, with accuracy_weight=1, needs neither."
        )
    attributes, columns = (
        set(map(ascii_lower, estimated)),
        set(map(ascii_lower, columns_of(estimated))),
    )
    return options.model_copy(
        update={
            "sensitive": [n for n in options.sensitive if ascii_lower(str(n)) not in attributes],
            "exclude": [n for n in options.exclude if ascii_lower(str(n)) not in columns],
        }
    )


def _check_together(options: Options) -> None:
    if isinstance(options.n_regions, int):
        limits.require_at_most(options.n_regions, limits.MAX_REGIONS, "regions", "Ask for fewer.")
    needs_favorable = {
        "metric='equal_opportunity'": options.metric == "equal_opportunity",
        "min_impact_ratio": options.min_impact_ratio not in ("auto", None),
        "cost_ratio": options.cost_ratio is not None,
        "approval_rate": options.approval_rate is not None,
        "monotone": bool(options.monotone),
    }
    for option, is_set in needs_favorable.items():
        if is_set and options.favorable is None:
            raise OptionError(
                f"{option} depends on which label value is good for the person. "
                "Name that value with the option favorable."
            )
    for option in ("monotone", "special_codes"):
        if getattr(options, option) and options.pool in (*PAPER_POOLS, "adafair"):
            raise OptionError(f"pool={options.pool!r} does not take {option}. Drop one of the two.")
    if options.distill and isinstance(options.pool, str):
        raise OptionError(
            "distill needs a model to learn from. Put yours in pool, or a column of its scores."
        )
    if options.per_group and options.pool not in PAPER_POOLS:
        raise OptionError("per_group needs pool='adaboost' or pool='random_forest'.")
    if options.per_group and options.blind:
        raise OptionError("A blind model cannot use models per group. Drop per_group or blind.")
    if options.pool != "auto" and not options.distill:
        _check_without_scorecard(options)


def _check_without_scorecard(options: Options) -> None:
    is_own = not isinstance(options.pool, str)
    remedy = "Add distill, which learns a scorecard from it" if is_own else "Drop pool"
    if not options.interactions:
        raise OptionError(f"interactions=False cannot change this pool's models. {remedy}.")
    if options.avoids_proxies and not (is_own and options.is_plain):
        raise OptionError(
            "A blind model can make this pool fair only by using other columns as proxies for the "
            f"groups. {remedy}, or add allow_proxies if the law lets you use proxies."
        )
