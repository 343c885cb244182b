"""SciPy's L-BFGS, for objectives that call torch."""

from typing import Any

import numpy as np
import scipy

from scalenet.models.threads import thread_pools
from scalenet.tasks.metrics import Array


def lbfgs(objective: Any, start: Array, bounds: Any = None, **limits: float) -> Array:
    """`objective` gives the value and the gradient."""
    # Idle BLAS threads spin, and would make each of torch's calls wait milliseconds for a core.
    with thread_pools().limit(limits=1, user_api="blas"):
        fit = scipy.optimize.minimize(
            objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=limits
        )
    return np.asarray(fit.x)
