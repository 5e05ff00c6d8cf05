"""Libraries that come only with one of jaxspin's extras."""

from importlib import import_module
from types import ModuleType


def imported(name: str) -> ModuleType:
    """The library of the extra of this name, or an error that says how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"this needs {name}: pip install 'jaxspin[{name}]'") from error
