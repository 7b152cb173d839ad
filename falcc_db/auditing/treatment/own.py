"""A stored model's own decisions need no test, since the model can be asked."""

import numpy as np

from falcc_db.auditing.controls import Controls
from falcc_db.auditing.measurements import Turning
from falcc_db.model.model import Model
from falcc_exporters.arrays import Floats


def own_decisions(controls: Controls, model: Model, good: int) -> tuple[Floats, Turning]:
    """Give 1 for each sampled person whom the model favours, 0 for another, and NaN for none."""
    rows, headcounts = controls.read(model.columns), 1 / controls.frame.falcc_chance.to_numpy(float)
    decisions, is_decided = model.judge(rows).decisions, ~model.abstains(rows)
    turns = np.zeros(len(decisions), bool)
    for key in model.scoring_groups.keys:
        turns |= model.judge(model.groups.moved(rows, key)).decisions != decisions
    turning = Turning(headcounts @ (turns & is_decided), headcounts @ is_decided)
    return np.where(is_decided, decisions == good, np.nan), turning
