"""8. Can 24 neurons of 0/1 recall a colour from a name, and a pair from a noisy copy?"""

import numpy as np
from common import Experiment, band, interval

import jaxspin as js

# Each code has six ones, and any two differ in six places: as ±1 they are orthogonal.
NAMES = {"Petros": "111111000000", "Haris": "111000111000", "Eleni": "110100100110"}
COLOURS = {"red": "101010101010", "green": "110011001100", "blue": "011001101001"}

experiment = Experiment(__doc__)
pairs = np.array(
    [list(name + colour) for name, colour in zip(NAMES.values(), COLOURS.values(), strict=True)], int
)
memory = js.Memory(pairs, units="binary")
copies = experiment.size(2000, 20)
name_half = np.arange(24) < 12

for index, (name, colour) in enumerate(zip(NAMES, COLOURS, strict=True)):
    for clamp in True, False:
        result = memory.recall(
            [pairs[index]] * copies, known=name_half, clamp=clamp, order="random", seed=index
        )
        rate = interval(result.failure_rate(index), ".2%")
        print(f"{name} alone, {'clamped' if clamp else 'free'}, fails to give {colour}: {rate}")

figure, (left, right) = experiment.figure(1, 2)
shown = memory.recall(pairs, known=name_half, clamp=True)
left.imshow(
    np.vstack([np.where(name_half, pairs, 0.3), np.full((1, 24), np.nan), shown.states]), cmap="Blues"
)
labels = [f"{name} ?" for name in NAMES] + [
    f"{name} {list(COLOURS)[k]}" for name, k in zip(NAMES, shown.pattern, strict=True)
]
left.set(yticks=[0, 1, 2, 4, 5, 6], yticklabels=labels, xticks=[], title="cues, and what is recalled")

flips = range(1, 11)
for units, label in ("binary", "0/1 units"), ("spin", "±1 units"):
    memory = js.Memory(pairs, units=units)
    expected = np.tile(range(3), copies)
    rates = [
        memory.recall(memory.noisy(count / 24, copies, count), order="random", seed=count).failure_rate(
            expected
        )
        for count in flips
    ]
    print(f"Failures with {label}:")
    for count, rate in zip(flips, rates, strict=True):
        print(f"  {count:>2} wrong bits  {interval(rate)}")
    band(right, flips, rates, label)
right.set(xlabel="wrong bits of 24", ylabel="failure rate")
right.legend()
experiment.save(figure)
