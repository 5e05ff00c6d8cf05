"""Associative memory: capacity, speed against NumPy, and memory for large images."""

import os
import subprocess
import sys

import numpy as np
from common import arguments, heading, row, timed

import jaxspin as js

IMAGES = """
import numpy as np, jaxspin as js
pictures = np.random.default_rng(0).random((10, 256, 256)) < 0.5
memory = js.Memory(pictures)
assert (memory.recall(memory.noisy(0.2)).states == pictures).all()
"""


def random_patterns(count: int, size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice([-1, 1], (count, size))


def capacity(size: int = 500, sets: int = 10) -> None:
    heading("Capacity", "Rule", "Load", "Mean overlap", "Worst set", "CPU seconds to store")
    for rule, load in (
        ("hebb", 0.12),
        ("hebb", 0.2),
        ("storkey", 0.3),
        ("unlearning", 0.4),
        ("projection", 0.5),
    ):
        overlaps = []
        seconds = []
        for seed in range(sets):
            memory, cpu, _ = timed(js.Memory, random_patterns(round(load * size), size, seed), rule)
            overlaps.append(memory.recall(memory.noisy(0.05, seed=seed)).overlaps.diagonal().mean())
            seconds.append(cpu)
        row(rule, load, f"{np.mean(overlaps):.4f}", f"{min(overlaps):.4f}", f"{np.median(seconds):.2f}")


def cue_by_cue(weights: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """The textbook's loop."""
    states = cues.astype(np.float32)
    for state in states:
        moving = True
        while moving:
            moving = False
            for neuron, couplings in enumerate(weights):
                if couplings @ state * state[neuron] < 0:
                    state[neuron] = -state[neuron]
                    moving = True
    return states


def all_cues_at_once(weights: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """The same updates, each a matrix product over the cues that still move."""
    states = cues.astype(np.float32)
    moving = np.arange(len(cues))
    while len(moving):
        some = states[moving].T.copy()
        for neuron, couplings in enumerate(weights):
            some[neuron] *= np.where(couplings @ some * some[neuron] < 0, -1, 1)
        changed = (states[moving] != some.T).any(axis=1)
        states[moving] = some.T
        moving = moving[changed]
    return states


def stored_and_recalled(patterns: np.ndarray, cues: np.ndarray, order: str = "sequential") -> np.ndarray:
    return js.Memory(patterns).recall(cues, order=order, threads=1).states


def speed(size: int = 1000, total: int = 10_000, sample: int = 500) -> None:
    columns = "jaxspin", "in random order", "NumPy, cue by cue", "NumPy, all at once"
    heading(f"CPU seconds for {total:,} cues on {size:,} neurons", "Patterns", *columns)
    for count in 10, 50, 100:
        patterns = random_patterns(count, size, count)
        cues = js.Memory(patterns).noisy(0.1, total // count, seed=1)
        weights = np.rint(js.Memory(patterns).weights * count).astype(np.float32)
        stored_and_recalled(patterns, cues)  # loads the compiled loop
        states, ours, _ = timed(stored_and_recalled, patterns, cues)
        cells = [ours, timed(stored_and_recalled, patterns, cues, "random")[1]]
        for peer, some in (cue_by_cue, sample), (all_cues_at_once, total):
            theirs, seconds, _ = timed(peer, weights, cues[:some])
            assert (theirs == states[:some]).all()
            cells.append(f"{seconds * total / some:.3g} ({seconds * total / some / ours:.0f}x)")
        row(count, *cells)


def in_blocks(patterns: np.ndarray, cues: np.ndarray, block: int = 128) -> np.ndarray:
    """The same updates from the overlaps, with a matrix product for the fields of each block of neurons."""
    factors = patterns.T.astype(np.float32)
    states = cues.T.astype(np.float32)
    overlaps = factors.T @ states
    before = None
    while before is None or (before != states).any():
        before = states.copy()
        for first in range(0, len(states), block):
            some = factors[first : first + block]
            values = states[first : first + block]
            weights = some @ some.T
            fields = some @ overlaps - len(patterns) * values
            steps = np.zeros_like(values)
            for neuron, value in enumerate(values):
                field = fields[neuron] + weights[neuron, :neuron] @ steps[:neuron]
                steps[neuron] = np.where(field * value < 0, -2 * value, 0)
            values += steps
            overlaps += some.T @ steps
    return states.T


def large(size: int = 10_000, count: int = 500) -> None:
    heading(f"CPU seconds for {count} cues and patterns on {size:,} neurons", "Noise", "jaxspin", "NumPy")
    patterns = random_patterns(count, size, 1)
    stored_and_recalled(patterns, patterns[:1])  # loads the compiled loop
    for noise in 0.1, 0.4:
        cues = js.Memory(patterns).noisy(noise, seed=1)
        states, ours, _ = timed(stored_and_recalled, patterns, cues)
        theirs, seconds, _ = timed(in_blocks, patterns, cues)
        assert (theirs == states).all()
        row(noise, ours, f"{seconds:.3g} ({seconds / ours:.1f}x)")


def images() -> None:
    heading("Ten 256 x 256 images, in a fresh process", "Peak MB")
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", IMAGES]).pid, 0)
    if status:
        sys.exit("the images were not recalled")
    row(round(usage.ru_maxrss / 1000))


if __name__ == "__main__":
    sections = {"images": images, "capacity": capacity, "speed": speed, "large": large}
    for name in arguments(__doc__, sections).only:
        sections[name]()
