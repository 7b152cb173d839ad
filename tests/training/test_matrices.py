"""The quick forms of the logistic curve and of the log-loss are exact enough on any table."""

import numpy as np
import pytest
from scipy.special import expit

from falcc_db.training.selection.matrices import MANY_ROWS, log_loss, logistic


@pytest.mark.parametrize(("rows", "error"), [(MANY_ROWS, 1e-13), (MANY_ROWS + 1, 2e-7)])
def test_only_a_large_table_is_rounded_to_32_bits(rows, error):
    log_odds, targets = np.linspace(-100, 100, rows), np.arange(rows) % 2
    chances = logistic(log_odds)
    assert chances.dtype == np.float64
    assert np.abs(chances - expit(log_odds)).max() < error
    exact = np.logaddexp(0, log_odds) - targets * log_odds
    assert np.abs(log_loss(log_odds, chances, targets) - exact).max() < error
