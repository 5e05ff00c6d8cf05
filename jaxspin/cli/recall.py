"""The command that stores patterns and recalls them."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxspin as js

from ..runtime.signals import on_interrupt
from .saved import AsJson, Backend, Seed, Threads
from .sharing import Distributed, shared

commands = typer.Typer()

_FILES = (
    "a text file with one in each row, a .npy array, an image, a folder of these, or - for standard input"
)
_RULES = (
    "A storage rule: hebb, storkey, projection, unlearning, polynomial or exponential. Or an update rule: "
    "hopfield, glauber or metropolis. Give the option twice for one of each."
)


@commands.command()
@shared
def recall(
    patterns: Annotated[str, Argument(help=f"The patterns: {_FILES}. Or a saved memory, *.npz.")],
    cues: Annotated[str | None, Argument(help="The cues, in the same forms. ? is an unknown value.")] = None,
    store: Annotated[list[str] | None, Option(metavar="FILE", help="More patterns to store.")] = None,
    noise: Annotated[
        float | None, Option(help="In place of CUES: the patterns with this share of their bits flipped.")
    ] = None,
    copies: Annotated[int, Option(help="Cues that --noise makes of each pattern.")] = 1,
    shape: Annotated[str | None, Option(metavar="HEIGHTxWIDTH", help="Makes pictures of text rows.")] = None,
    layout: Annotated[str, Option(help="Whether a text row lists its picture by row or by column.")] = "row",
    threshold: Annotated[
        float | None,
        Option(help="For grey pictures: the level, from 0 to 255, above which a pixel is white."),
    ] = None,
    rule: Annotated[list[str] | None, Option(help=_RULES, show_default="hebb, hopfield")] = None,
    units: Annotated[str | None, Option(help="spin (±1) or binary (0/1).", show_default="spin")] = None,
    degree: Annotated[int | None, Option(help="Of the polynomial rule.", show_default="4")] = None,
    epsilon: Annotated[float | None, Option(help="What unlearning subtracts for each dream.")] = None,
    dreams: Annotated[int | None, Option(help="States to unlearn.", show_default="automatic")] = None,
    clamp: Annotated[bool, Option("--clamp", help="Hold the known values of each cue.")] = False,
    temperature: Annotated[float | None, Option(help="A constant temperature.")] = None,
    schedule: Annotated[str | None, Option(help="Temperatures, as for the annealing commands.")] = None,
    sweeps: Annotated[
        int | None, Option(help="Updates for each neuron.", show_default="until stable")
    ] = None,
    updates: Annotated[int | None, Option(help="Single updates, in place of --sweeps.")] = None,
    order: Annotated[str, Option(help="sequential, random or colored.")] = "sequential",
    min_overlap: Annotated[float, Option(help="From this overlap a state counts as a pattern.")] = 1,
    seed: Seed = None,
    backend: Backend = "auto",
    time_limit: Annotated[
        float | None, Option(help="Seconds. The cues that finish in time are kept.")
    ] = None,
    threads: Threads = None,
    distributed: Distributed = False,
    as_json: AsJson = False,
    plot: Annotated[Path | None, Option(help="Draw the first cues and where they ended.")] = None,
    out: Annotated[Path | None, Option(help="Write the final states as text, .npy or images.")] = None,
    save: Annotated[Path | None, Option(help="Save the memory, as *.npz.")] = None,
) -> None:
    """Store patterns in an associative memory, and recall them from cues."""
    import numpy as np

    from .._base.seeds import chosen_seed
    from ..formats import patterns as formats
    from ..runtime.process_group import ProcessGroup
    from . import parsing

    if (cues is None) == (noise is None) or (noise is None and copies != 1):
        raise ValueError(
            "give either a file of cues, or --noise (and --copies) to make cues from the patterns"
        )
    if save and save.suffix.lower() != ".npz":
        raise ValueError(f"the name of a saved memory must end in .npz, unlike {save}")
    if plot:
        parsing.check_figure_path(plot)
    storage, update = _rules(rule or [])
    reading: dict[str, Any] = {"shape": _shape(shape), "order": layout, "threshold": threshold}
    learning = {"rule": storage, "units": units, "degree": degree, "epsilon": epsilon, "dreams": dreams}
    memory = _memory(patterns, store or [], reading, {k: v for k, v in learning.items() if v is not None})
    if memory.patterns.ndim == 3:
        reading["shape"] = memory.patterns.shape[1:]
    seed = ProcessGroup.of(distributed).gathered(chosen_seed(seed))[0]
    if noise is None:
        starts, names = formats.read_named_patterns(cues or [], **reading)
    else:
        starts = memory.noisy(noise, copies, seed)
        names = [f"noisy {name or 'pattern'}" for name in memory.names] * copies if memory.names else None
    if out and out.suffix.lower() in formats.IMAGE_SUFFIXES and starts.ndim != 3:
        raise ValueError(f"only pictures can be written to {out}: give --shape")
    inputs = formats.files([patterns, *(store or []), *([cues] if cues else [])])
    outputs = [*(formats.written_paths(out, len(starts)) if out else []), *([plot] if plot else [])]
    for index, path in enumerate(outputs):
        parsing.check_out_path(path, *inputs, *outputs[max(index + 1, len(outputs) - 1) :], save)
    if save:
        memory.save(save)
    result = memory.recall(
        starts,
        clamp=clamp,
        rule=update or "auto",
        temperature=temperature,
        schedule=schedule and parsing.schedule(schedule),
        sweeps=sweeps,
        updates=updates,
        order=order,
        min_overlap=min_overlap,
        names=names,
        seed=seed,
        backend=backend,
        time_limit=time_limit,
        threads=threads,
        progress=True,
        distributed=distributed,
    )
    expected = None if noise is None else np.arange(len(starts)) % len(memory)
    print(json.dumps(result.to_dict(expected, layout)) if as_json else result.report(expected), flush=True)
    if not len(result):
        raise typer.Exit(130 if result.stopped == "interrupt" else 1)  # there is nothing to write
    if result.stopped:
        out = parsing.sparing(out, lambda path: formats.written_paths(path, len(result)))
        plot = parsing.sparing(plot)
    with on_interrupt(lambda: None):  # the work is done, and keeping it takes a moment
        if out:
            formats.write_patterns(out, result.states, layout)
        if plot:
            result.plot(plot)
    if result.stopped == "interrupt":
        raise typer.Exit(130)


def _memory(source: str, more: list[str], reading: dict[str, Any], learning: dict[str, Any]) -> "js.Memory":
    """A new or a saved memory, with the patterns of the other files added."""
    from ..formats.patterns import read_named_patterns

    if not source.lower().endswith(".npz"):
        patterns, names = read_named_patterns(source, more, **reading)
        return js.Memory(patterns, names=names, **learning)
    memory = js.load(source)
    if not isinstance(memory, js.Memory):
        raise ValueError(f"{source} holds no memory")
    if learning:
        raise ValueError(f"a saved memory keeps the way it stores: leave out that --{next(iter(learning))}")
    return memory.store(*read_named_patterns(more, **reading)) if more else memory


def _rules(names: list[str]) -> tuple[str | None, str | None]:
    """The storage rule and the update rule among the values of `--rule`."""
    from .._base import checks, rules
    from ..memory.memory import RULES

    names = [checks.choice(name, "rule", [*RULES, "auto", *rules.SOFTNESS, *rules.ALIASES]) for name in names]
    storage = [name for name in names if name in RULES]
    update = [name for name in names if name not in RULES]
    if len(storage) > 1 or len(update) > 1:
        raise ValueError(f"give one storage rule and one update rule at most, not {', '.join(names)}")
    return next(iter(storage), None), next(iter(update), None)


def _shape(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX×,]\s*(\d+)\s*", text)):
        raise ValueError(f"--shape takes HEIGHTxWIDTH, such as 10x10, not {text!r}")
    return int(match[1]), int(match[2])
