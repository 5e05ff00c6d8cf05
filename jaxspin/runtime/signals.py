"""Ctrl-C, and SIGTERM, by which schedulers such as Slurm end a job."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_DEFAULT_HANDLERS = signal.SIG_DFL, signal.default_int_handler
_RESEND_SECONDS = 0.05
_ECHO_SECONDS = 1.0  # one Ctrl-C can arrive twice: from the terminal, and from a wrapper


@contextmanager
def handling(number: int, handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Handle a signal during the block, unless the program has its own handler or this is another thread."""
    before = signal.getsignal(number)
    if threading.current_thread() is not threading.main_thread() or before not in _DEFAULT_HANDLERS:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextmanager
def on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` at the first Ctrl-C or SIGTERM. Another, a second later, raises `KeyboardInterrupt`."""
    heard: list[float] = []

    def handler(*_: object) -> None:
        heard.append(time.monotonic())
        if heard[-1] - heard[0] > _ECHO_SECONDS:
            raise KeyboardInterrupt
        stop()

    with ExitStack() as stack:
        stack.enter_context(handling(signal.SIGINT, handler))
        if not _is_worker():
            stack.enter_context(handling(signal.SIGTERM, handler))
        yield


@contextmanager
def raising_interrupts() -> Iterator[None]:
    """During the block SIGTERM raises `KeyboardInterrupt`, as Ctrl-C does, and neither can get lost.

    Python discards an exception that is raised inside a callback of the garbage collector, and JAX has such
    a callback. The signal is then sent again, a moment later.
    """
    report = sys.unraisablehook

    def send_again(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is not KeyboardInterrupt:
            return report(unraisable)
        timer = threading.Timer(_RESEND_SECONDS, _thread.interrupt_main, [signal.SIGTERM])
        timer.daemon = True
        timer.start()

    sys.unraisablehook = send_again
    try:
        with handling(signal.SIGTERM, signal.default_int_handler):
            yield
    finally:
        sys.unraisablehook = report


def _is_worker() -> bool:
    """Whether `multiprocessing` started this process. Its pools send SIGTERM, and wait for the end."""
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and multiprocessing.parent_process() is not None
