"""There is one learner for each kind of pool."""

from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import Learner
from falcc_db.training.learners.own import DistillingLearner, Members, OwnPoolLearner
from falcc_db.training.learners.paper import PaperLearner
from falcc_db.training.learners.scorecard import ScorecardLearner
from falcc_db.training.options import PAPER_POOLS, Options
from falcc_db.training.pools.own import OwnPool


def make_learner(sample: Sample, options: Options, own: OwnPool) -> Learner:
    if options.distill:
        return DistillingLearner(sample, options, own)
    if own.estimators:
        return OwnPoolLearner(sample, options, Members(sample, options, own))
    return (PaperLearner if options.pool in PAPER_POOLS else ScorecardLearner)(sample, options)
