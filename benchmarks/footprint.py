"""Start-up time and peak memory, each in a fresh process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import heading, row

MILLION_REPLICAS = "js.anneal(instances.sparse_glass(100, 6, 'signs'), 10**6, 100)"
MILLION_SPINS = "js.anneal(instances.sparse_glass(10**6, 6, {!r}), 256, 100)"


def measure(name: str, *command: str, cache: str) -> None:
    began = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    job = subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.DEVNULL, env=environment, cwd=Path(__file__).parent
    )
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    row(name, time.perf_counter() - began, round(usage.ru_maxrss / 1000))


if __name__ == "__main__":
    heading("Fresh processes", "Work", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as cache:
        ring = Path(cache, "ring.txt")
        ring.write_text("100 100\n" + "".join(f"{k + 1} {(k + 1) % 100 + 1} 1\n" for k in range(100)))
        measure("`jaxspin --help`", "-m", "jaxspin", "--help", cache=cache)
        for name in "the very first job", "the same small job again":
            measure(name, "-m", "jaxspin", "maxcut", str(ring), cache=cache)
        for name, code in [
            ("a million replicas of 100 spins, 100 sweeps", MILLION_REPLICAS),
            ("256 replicas of a million spins, degree 6, ±1, 100 sweeps", MILLION_SPINS.format("signs")),
            ("the same with Gaussian weights", MILLION_SPINS.format("gaussian")),
        ]:
            measure(name, "-c", f"import instances, jaxspin as js; {code}", cache=cache)
