"""`load`: open whatever jaxspin has saved."""

from importlib import import_module
from typing import Any

from ._base import archive
from ._base.output import Destination

# The class for each kind of archive, by its public name. Its `from_archive` undoes its `save`.
_CLASSES = {
    "constrained": "ConstrainedResult",
    "memory": "Memory",
    "result": "Result",
    "samples": "Samples",
    "thermodynamics": "Thermodynamics",
    "tours": "TourResult",
}


def load(path: Destination) -> Any:
    """Open a file that the `save` method of a result or a memory wrote. No code from the file is run.

    Args:
        path: the file, from this or any earlier release.

    Returns:
        An object of the class that was saved.

    Examples:
        >>> import jaxspin as js
        >>> js.anneal(js.Partition([4, 5, 6, 7, 8]), seed=1).save("run.npz")
        >>> js.load("run.npz").best
        0
    """
    kind, facts, arrays = archive.read(path)
    if not isinstance(kind, str) or kind not in _CLASSES:
        raise ValueError(f"{path} holds a {kind!r:.40}, which needs a newer jaxspin")
    saved_class = getattr(import_module(__package__), _CLASSES[kind])
    try:
        return saved_class.from_archive(facts, arrays)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
