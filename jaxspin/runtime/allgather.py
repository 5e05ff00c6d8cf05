"""Bytes from every process of `jax.distributed` to every other, by an all-gather over their CPUs."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import jax
import numpy as np
from jax._src.clusters import ClusterEnv  # JAX has no public way to ask for the address
from jax.sharding import Mesh, NamedSharding, PartitionSpec

PARCEL = 2**26  # bytes from all processes together, in one all-gather
_CONNECT_SECONDS = 300  # to find the coordinator, as in `jax.distributed.initialize`
_EXCHANGE_THREAD = ThreadPoolExecutor(1)  # so that Ctrl-C cannot cut an exchange in two


def join() -> tuple[int, int]:
    """This process's rank, and the number of processes. Starts `jax.distributed` if need be."""
    try:
        if not jax.distributed.is_initialized():
            jax.distributed.initialize(coordinator_bind_address=_bind_address())
        return jax.process_index("cpu"), jax.process_count("cpu")
    except (ValueError, RuntimeError) as error:
        raise ValueError(
            "a distributed run must be launched by srun or mpirun, or follow a call of "
            f"jax.distributed.initialize, before any other use of JAX. JAX says: {error}"
        ) from None


def _bind_address() -> str | None:
    """Where the coordinator listens: at its own address, where JAX would choose every interface."""
    if chosen := os.environ.get("JAX_COORDINATOR_BIND_ADDRESS"):
        return chosen
    given = os.environ.get("JAX_COORDINATOR_ADDRESS")
    return ClusterEnv.auto_detect_unset_distributed_params(given, None, None, None, None, _CONNECT_SECONDS)[0]


def messages(own: bytes) -> list[np.ndarray]:
    """Send this process's message to all, and return the message of every process, by rank."""
    return _EXCHANGE_THREAD.submit(_messages, own).result()


def _messages(own: bytes) -> list[np.ndarray]:
    """Exchange the lengths, and then the bytes in parcels. Their size is a power of two, to compile few."""
    gather = _gatherer()
    lengths = gather(np.array([len(own)], np.int64).view(np.uint8)).view(np.int64)[:, 0].tolist()
    step = 1 << max(12, min(max(lengths), PARCEL // len(lengths) - 1).bit_length())
    parts: list[list[np.ndarray]] = [[] for _ in lengths]
    for start in range(0, max(*lengths, 1), step):
        parcels = gather(np.frombuffer(own[start : start + step].ljust(step), np.uint8))
        for part, length, parcel in zip(parts, lengths, parcels, strict=True):
            part.append(parcel[: max(0, length - start)].copy())
    return [np.concatenate(part) for part in parts]


@cache
def _gatherer() -> Callable[[np.ndarray], np.ndarray]:
    """A function that stacks one row from each process, even if the processes differ in their devices."""
    firsts = [jax.local_devices(rank, "cpu")[0] for rank in range(jax.process_count("cpu"))]
    mesh = Mesh(np.array(firsts), ("processes",))
    apart = NamedSharding(mesh, PartitionSpec("processes"))
    together = NamedSharding(mesh, PartitionSpec())
    spread = jax.jit(lambda rows: rows, out_shardings=together)

    def gather(row: np.ndarray) -> np.ndarray:
        return np.array(spread(jax.make_array_from_process_local_data(apart, row[None])).addressable_data(0))

    with _silent():  # on connecting, Gloo prints a line, which would spoil a report in JSON
        gather(np.zeros(8, np.uint8))
    return gather


@contextmanager
def _silent() -> Iterator[None]:
    """Discard what is written to standard output during the block, by compiled libraries too."""
    kept = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
