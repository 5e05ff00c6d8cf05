"""A search gets its whole time limit, also the first time, when its loops must be compiled."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from ..runtime.stopping import Control


class _Pauser(event.Listener):
    def __init__(self, control: Control) -> None:
        self.control = control

    def on_start(self, _: event.Event) -> None:
        self.control.pause()

    def on_end(self, _: event.Event) -> None:
        self.control.resume()


@contextmanager
def paused_while_compiling(control: Control) -> Iterator[None]:
    """During the block, the time that Numba spends compiling does not count against the limit."""
    with event.install_listener("numba:compile", _Pauser(control)):
        yield
