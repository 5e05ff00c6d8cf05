"""The devices of this process, and how one program runs on all of them.

Each device takes an equal share of a batch's lanes and never talks to another, so their number cannot change
a result. What a device has of its own is an array, or a tree of arrays, with the device on the first axis.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from . import accelerator
from .lifecycle import Call
from .stopping import usable_cores

PyTree: TypeAlias = Any  # arrays in any nesting of tuples, lists and dicts, for which JAX has no type

_COMMON = PartitionSpec()  # an array of which every device has a copy
_OWN = PartitionSpec("devices")  # and one of which each has its own entry
ONE_THREAD = {"xla_cpu_multi_thread_eigen": False}  # keeps a program for a CPU from spreading over its cores
_USABLE = 0.6  # of a device's memory; the rest is for the compiler's trials and for fragments


@jax.tree_util.register_static
@dataclass(frozen=True)
class Static:
    """An argument that is compiled into a program."""

    value: Any


@dataclass(frozen=True)
class Devices:
    """The devices on which a program runs, each with its own share of a batch."""

    mesh: Mesh
    accelerated: bool  # then batches should be wide and kernels few; a CPU wants its cache to hold them
    memory: float  # bytes, on each
    one_thread: bool = False  # whether each program of `run` keeps to one thread

    def __len__(self) -> int:
        return self.mesh.size

    def at_most(self, count: int) -> "Devices":
        """The first `count` of the devices."""
        return replace(self, mesh=Mesh(self.mesh.devices[: max(1, count)], self.mesh.axis_names))

    def within(self, threads: int) -> "Devices":
        """The same devices, for a call that may use only so many threads."""
        return replace(self, one_thread=not self.accelerated and threads < usable_cores())

    def rounds(self, count: int, width: int, call: Call) -> tuple["Devices", np.ndarray]:
        """The devices that this process needs for its share of `count` lanes, and the lanes' numbers.

        The devices keep within the call's threads. The numbers are [round, device, lane], and those from
        `count` on are spare. Floats may round differently in a program of another width, so here the width
        stays as it is, however many devices there are.
        """
        firsts = np.array(call.group.mine(range(0, count, width)), np.int64)
        needed = self.within(call.control.threads).at_most(len(firsts))
        firsts = np.pad(firsts, (0, -len(firsts) % len(needed)), constant_values=count)
        return needed, firsts.reshape(-1, len(needed), 1) + np.arange(width)

    def at_once(self, threads: int) -> int:
        """How many batches should run side by side. One fills an accelerator."""
        return 1 if self.accelerated else -(-threads // len(self))

    def room(self, each: float, common: PyTree = None, least: int = 1) -> float:
        """How many lanes of `each` bytes fit on a device beside the arrays in `common`."""
        taken = sum(np.asarray(array).nbytes for array in jax.tree.leaves(common))
        if (needed := (taken + least * each) / _USABLE) > self.memory:
            raise ValueError(
                f"even the smallest batch needs about {needed / 1e9:,.2f} GB on a device that has "
                f"{self.memory / 1e9:,.2f} GB: to run on the CPU, set JAX_PLATFORMS=cpu"
            )
        return (_USABLE * self.memory - taken) / each

    def copy(self, tree: PyTree) -> PyTree:
        """Put a copy of the arrays on every device."""
        return jax.device_put(tree, NamedSharding(self.mesh, _COMMON))

    def deal(self, tree: PyTree) -> PyTree:
        """Put entry k of each array on device k."""
        return jax.device_put(tree, NamedSharding(self.mesh, _OWN))

    def split(self, array: np.ndarray) -> jax.Array:
        """Give each device an equal share of an array that has its lanes on the last axis."""
        return self.deal(np.stack(np.split(array, len(self), -1)))

    def run(self, function: Callable[..., Any], common: tuple, *own: PyTree) -> PyTree:
        """What `function(*common, *own)` gives on each device. It compiles once for each function."""
        return (_run_on_one_thread if self.one_thread else _run)(function, self.mesh, common, own, ())

    def update(self, function: Callable[..., Any], common: tuple, *own: PyTree) -> PyTree:
        """Like `run`, but the last of `own` is used up, so that the answer can take its memory."""
        return _run(function, self.mesh, common, own[:-1], own[-1:])


def run_lanes(
    call: Call,
    work: Callable[[Devices, np.ndarray], Sequence[np.ndarray] | None],
    width: int,
    outputs: Sequence[np.ndarray],
) -> np.ndarray:
    """Fill `outputs`, which have a row for each lane, from batches of `width` lanes on every device.

    `work` gets the devices and the lanes' numbers as [device, lane]. The last lane is repeated to fill a
    batch. It returns those rows of each output, or None if the call stopped it. Its share of the call's
    progress is the share of all lanes that it was given, times the number of processes.

    Returns:
        A mask of the rows that some process has filled.
    """
    count = len(outputs[0])
    done = np.zeros(count, bool)
    devices, rounds = visible().rounds(count, width, call)

    def run_round(lanes: np.ndarray) -> None:
        if (parts := work(devices, np.minimum(lanes, count - 1))) is None:
            return
        real = lanes.ravel() < count
        rows = lanes.ravel()[real]
        for output, part in zip(outputs, parts, strict=True):
            output[rows] = part[real]
        done[rows] = True

    call.run_batches(run_round, list(rounds), devices.at_once(call.control.threads))
    call.pool(done, *outputs)
    return done


def joined(tree: PyTree, axis: int = -1) -> PyTree:
    """The devices' shares of each array, end to end along this axis, in NumPy."""
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array), axis), tree)


@cache
def visible() -> Devices:
    """All devices that JAX shows this process."""
    log = logging.getLogger("jax._src.xla_bridge")

    def helpful(record: logging.LogRecord) -> bool:
        return "NVIDIA GPU may be present" not in record.getMessage()  # ours names the remedy

    log.addFilter(helpful)
    try:
        found = jax.local_devices()
    finally:
        log.removeFilter(helpful)
    if not (accelerated := found[0].platform != "cpu"):
        accelerator.mention_idle_gpu()
    memory = min((device.memory_stats() or {}).get("bytes_limit", math.inf) for device in found)
    return Devices(Mesh(np.array(found), ("devices",)), accelerated, memory)


@jax.jit(static_argnums=(0, 1), donate_argnums=4)
def _run(function: Callable[..., Any], mesh: Mesh, common: tuple, kept: tuple, spent: tuple) -> Any:
    """Run a function on every device of the mesh. The answer may take over the memory of `spent`."""

    def on_one(common: tuple, own: tuple) -> Any:
        # The compiler of jax 0.11 crashes on an input that is read but empty.
        common, own = jax.tree.map(lambda x: x if x.size else jnp.zeros(x.shape, x.dtype), (common, own))
        answer = function(*common, *jax.tree.map(lambda array: array[0], own))
        return jax.tree.map(lambda array: jnp.asarray(array)[None], answer)

    on_all = jax.shard_map(on_one, mesh=mesh, in_specs=(_COMMON, _OWN), out_specs=_OWN, check_vma=False)
    return on_all(common, kept + spent)


_run_on_one_thread = jax.jit(_run, static_argnums=(0, 1), compiler_options=ONE_THREAD)
