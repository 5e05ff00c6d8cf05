"""The progress bar."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 0.7  # seconds before the bar appears


@contextmanager
def progress_bar(share_done: Callable[[], float], wanted: bool) -> Iterator[None]:
    """While the block runs long, show the share done on standard error, if that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    over = threading.Event()

    def show() -> None:
        if over.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Running", total=1)
            while not over.wait(0.1):
                bar.update(task, completed=share_done())

    painter = threading.Thread(target=show)
    painter.start()
    try:
        yield
    finally:
        over.set()
        painter.join()
