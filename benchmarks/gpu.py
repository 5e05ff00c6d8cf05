"""Whole anneals on whatever card is there, beside a plain `vmap` of `scan` and thrml."""

import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import certainty
import instances
import jax
import jax.numpy as jnp
import numpy as np
from common import heading, parser, row, timed
from instances import Job

import jaxspin as js
from jaxspin import functional
from jaxspin.model import ordering
from jaxspin.runtime import devices

NARROW = 64  # replicas: so few that an anneal takes only the time of its launches


def warm_seconds(work: Any) -> float:
    jax.block_until_ready(work())
    return min(timed(lambda: jax.block_until_ready(work()))[2] for _ in range(2))


def plain_rate(job: Job, replicas: int) -> float:
    """Updates per ns of the public single-replica `step`, over a thousand updates."""

    @jax.jit
    def run(sampler: functional.Sampler, states: functional.State) -> jax.Array:
        def replica(state: functional.State) -> jax.Array:
            return jax.lax.scan(lambda state, t: (sampler.step(state, t), None), state, jnp.ones(1000))[
                0
            ].spins

        return jax.vmap(replica)(states)

    sampler = functional.sampler(job.problem, "glauber", job.order)
    states = jax.vmap(sampler.init)(functional.keys(1, replicas))
    return 1000 * replicas / warm_seconds(partial(run, sampler, states)) / 1e9


def thrml_rate(job: Job, replicas: int, sweeps: int) -> float:
    """Updates per ns of its block Gibbs sampler at one temperature, on the same colours."""
    import thrml
    from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init

    network = job.problem.network
    nodes = [thrml.SpinNode() for _ in range(network.size)]
    pairs = network.terms.over_spins()[1].tocoo()
    sites = ordering.visiting_order(network.fixed.couplings, "colored", np.ones(network.size, bool))
    level = ordering.levels(network.fixed.couplings, sites)
    blocks = [thrml.Block([nodes[site] for site in sites[level == k]]) for k in np.unique(level)]
    edges = [(nodes[i], nodes[j]) for i, j in zip(*pairs.coords, strict=True)]
    model = IsingEBM(nodes, edges, jnp.array(network.bias), jnp.array(-pairs.data, float), jnp.array(1.0))
    program = IsingSamplingProgram(model, blocks, [])
    schedule = thrml.SamplingSchedule(sweeps, 1, 1)
    run = jax.jit(jax.vmap(lambda key, start: thrml.sample_states(key, program, schedule, start, [], blocks)))
    keys = jax.random.split(jax.random.key(1), replicas)
    starts = hinton_init(jax.random.key(2), model, blocks, (replicas,))
    return network.size * sweeps * replicas / warm_seconds(partial(run, keys, starts)) / 1e9


def card(_: Path, shrink: int) -> None:
    found = jax.local_devices()
    if not devices.visible().accelerated and shrink == 1:
        sys.exit("JAX finds no GPU. To try this script on a CPU, give --shrink 100")
    print(f"{len(found)} x {found[0].device_kind}, jax {jax.__version__}")


def speed(data: Path, shrink: int) -> None:
    """All figures are of one device, like those of the peers."""
    one = devices.visible().at_most(1)
    replicas = instances.GPU_REPLICAS // shrink
    seconds = {}
    devices.visible = lambda: one
    columns = "Loop", "Compiling, s", "Call, ms", "Updates per ns", "Target", "Launches", "x vmap", "x thrml"
    heading(f"{replicas:,} replicas on {jax.local_devices()[0].device_kind}", "Work", "Order", *columns)
    for job in instances.gpu_jobs(data):
        sweeps = max(1, job.sweeps // shrink)
        call = partial(js.anneal, job.problem, sweeps=sweeps, order=job.order, backend="jax", seed=1)
        first = call(replicas)
        seconds[job.name] = wall = warm_seconds(partial(call, replicas))
        rate = replicas * sweeps * job.problem.size / wall / 1e9
        compared = ["", "", ""]
        if job.target:
            compared[:2] = (
                f"{warm_seconds(partial(call, NARROW)) / wall:.0%}",
                rate / plain_rate(job, replicas),
            )
            if job.order == "colored" and find_spec("thrml"):
                compared[2] = rate / thrml_rate(job, replicas, max(1, sweeps // 50))
        compiling = first.timings["total"] - first.timings["pilot"] - wall
        row(
            job.name,
            job.order,
            first.loop,
            compiling,
            round(1e3 * wall),
            f"**{rate:,.4g}**",
            job.target or "",
            *compared,
        )
    print()
    for name in seconds:
        if twin := seconds.get(f"regular twin of {name}"):
            print(f"{name} takes {seconds[name] / twin:.1f} times as long as its regular twin (target 3).")
    if not find_spec("thrml"):
        print("thrml is not installed.")


def search(data: Path, shrink: int) -> None:
    certainty.hardware(data, 0.1, 0.5 / shrink, 2**15 // shrink, backend="jax", order="colored")


SECTIONS = {section.__name__: section for section in (card, speed, search)}

if __name__ == "__main__":
    options = parser(__doc__, SECTIONS)
    options.add_argument("--shrink", type=int, default=1, help="divides the replicas and the sweeps")
    chosen = options.parse_args()
    for section in chosen.only:
        SECTIONS[section](chosen.data, chosen.shrink)
