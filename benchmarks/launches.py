"""What XLA's compiler makes of each GPU job for an H100. It needs the cuda extra, but no GPU.

Every program is compiled for the card and then not run: arrays of ones stand in for its answers. So the time
of a second call is what the host adds to an anneal.
"""

import os
import re
import time
from dataclasses import replace
from functools import cache, partial
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import instances
import jax
import numpy as np
from common import arguments, heading, row, timed
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import jaxspin as js
from jaxspin.runtime import devices

H100 = """
platform_name: "CUDA"  device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 13 }  dnn_version_info { major: 9 minor: 22 }
gpu_device_info {
  cuda_compute_capability { major: 9 }  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 85000000000  memory_bandwidth: 3350000000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}"""


def kernels(text: str) -> tuple[int, int]:
    """(kernels, waits for the host) in a compiled program. A loop of open length counts as one turn."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%(\S+) \(.*?\{$(.*?)^\}", text, re.M | re.S))

    def count(name: str, inside: bool) -> np.ndarray:
        total = np.array([len(re.findall(r" (?:fusion|copy|custom-call)\(", bodies[name])) * inside, 0])
        for line in re.findall(r" while\(.*", bodies[name]):
            turns = re.search(r'known_trip_count":\{"n":"(\d+)', line)
            turn = count(re.findall(r"body=%([^,\s]+)", line)[0], True)
            total += int(turns[1]) * turn if turns else turn + 1
        return total

    return tuple(count(re.findall(r"^ENTRY %(\S+)", text, re.M)[0], False))


class Compiler:
    """Takes the place of `devices._run`."""

    def __init__(self, run: Any) -> None:
        self.run = run
        self.answers = {}
        self.seconds = 0.0
        self.bytes = 0
        self.kernels = (0.0, 0.0)

    def __call__(self, function: Any, _: Mesh, *given: Any) -> Any:
        leaves, structure = jax.tree.flatten(given)
        key = function, structure, *((np.shape(leaf), leaf.dtype) for leaf in leaves)
        if key not in self.answers:
            began = time.perf_counter()
            specs = (PartitionSpec(), *[PartitionSpec("devices")] * 2)
            lowered = self.run.lower(function, h100(), *map(on_the_card, given, specs))
            compiled = lowered.compile({"xla_gpu_autotune_level": 0})
            self.seconds += time.perf_counter() - began
            memory = compiled.memory_analysis()
            held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
            self.bytes = max(self.bytes, held + memory.temp_size_in_bytes)
            if function.__name__ == "advance" and not self.kernels[0]:  # that of the first stage
                self.kernels = np.divide(kernels(compiled.as_text()), given[0][1].round.value)
            self.answers[key] = jax.tree.map(lambda a: jax.numpy.ones(a.shape, a.dtype), lowered.out_info)
        return self.answers[key]


@cache
def h100() -> Mesh:
    found = topologies.get_topology_desc("h100", "cuda", target_config=H100, topology="1x1x1")
    return Mesh(np.array(found.devices), ("devices",))


def on_the_card(tree: Any, spec: PartitionSpec) -> Any:
    sharding = NamedSharding(h100(), spec)
    return jax.tree.map(
        lambda array: jax.ShapeDtypeStruct(np.shape(array), array.dtype, sharding=sharding), tree
    )


if __name__ == "__main__":
    options = arguments(__doc__)
    run = devices._run
    pretended = replace(devices.visible().at_most(1), accelerated=True, memory=60e9)
    devices.visible = lambda: pretended
    columns = (
        "Loop",
        "Kernels a sweep",
        "Waits a sweep",
        "Compiling, s",
        "Device, MB",
        "Host, ms",
    )
    heading(f"Compiled for an H100 by jax {jax.__version__}", "Work", "Order", *columns)
    for job in instances.gpu_jobs(options.data):
        devices._run = compiler = Compiler(run)
        settings = {"order": job.order, "backend": "jax"}
        call = partial(js.anneal, job.problem, instances.GPU_REPLICAS, job.sweeps, **settings)
        loop = call().loop
        steps = job.problem.size if job.order == "random" else 1
        row(
            job.name,
            job.order,
            loop,
            *(f"{count * steps:.{2 if count * steps < 1 else 0}f}" for count in compiler.kernels),
            f"{compiler.seconds:.1f}",
            round(compiler.bytes / 1e6),
            round(1e3 * min(timed(call)[2] for _ in range(3))),
        )
