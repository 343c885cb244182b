"""SciPy's L-BFGS, for objectives that call torch."""

from functools import cache
from typing import Any

import numpy as np
import scipy
from threadpoolctl import ThreadpoolController

from scalenet.tasks.metrics import Array

_thread_pools = cache(ThreadpoolController)


def lbfgs(objective: Any, start: Array, bounds: Any = None, **limits: float) -> Array:
    """`objective` gives the value and the gradient."""
    # Idle BLAS threads spin, and would make each of torch's calls wait milliseconds for a core.
    with _thread_pools().limit(limits=1, user_api="blas"):
        fit = scipy.optimize.minimize(
            objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=limits
        )
    return np.asarray(fit.x)
