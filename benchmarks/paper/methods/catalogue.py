"""Every method by the name that results show. A star marks the pool of fair classifiers."""

from collections.abc import Callable
from functools import partial

from benchmarks.paper.methods import libraries
from benchmarks.paper.methods.base import Method
from benchmarks.paper.methods.ensembles import Decouple, Falces
from benchmarks.paper.methods.fair_smote import FairSmote
from benchmarks.paper.methods.fairboost import FairBoost
from benchmarks.paper.methods.fax import Fax
from benchmarks.paper.methods.ifair import IFair
from benchmarks.paper.methods.ours import Falcc, FalccOver, Recipe
from benchmarks.paper.methods.pools import fair_pool, split_pool, standard_pool

METHODS: dict[str, Callable[[], Method]] = {
    "FALCC default": Falcc,
    "FALCC blind": partial(Falcc, blind=True, allow_proxies=True),
    "FALCC recipe": Recipe,
    "FALCC*": partial(FalccOver, fair_pool),
    "Decouple": partial(Decouple, standard_pool),
    "Decouple-SBT": partial(Decouple, split_pool),
    "Decouple*": partial(Decouple, fair_pool),
    "FALCES": partial(Falces, standard_pool),
    "FALCES-PFA": partial(Falces, standard_pool, prefilter=True),
    "FALCES-SBT": partial(Falces, split_pool),
    "FALCES-SBT-PFA": partial(Falces, split_pool, prefilter=True),
    "FALCES*": partial(Falces, fair_pool),
    "FALCES-PFA*": partial(Falces, fair_pool, prefilter=True),
    "FairBoost": FairBoost,
    "LFR": libraries.Lfr,
    "iFair": IFair,
    "FaX": Fax,
    "Fair-SMOTE": FairSmote,
    "AdaFair": libraries.AdaFair,
    "Fairlearn thresholds": libraries.FairlearnThresholds,
    "Fairlearn reduction": libraries.FairlearnReduction,
    "OxonFair": libraries.OxonFair,
    "Boosting": libraries.Boosting,
    "Boosting blind": partial(libraries.Boosting, blind=True),
    "Constant": libraries.Constant,
}
