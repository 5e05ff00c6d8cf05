"""Choices that the figures of all results share."""

import numpy as np


def time_scale(times: np.ndarray, values: np.ndarray) -> str:
    """Matplotlib's name for the scale of a time axis: logarithmic where nearly all of a linear one is flat.

    That is so if, after the first fifth of the time, the values cover under a twentieth of their range.
    """
    late = values[times > times[-1] / 5]
    if not len(late) or np.ptp(late) >= np.ptp(values) / 20:
        return "linear"
    return "log" if times[0] > 0 else "symlog"
