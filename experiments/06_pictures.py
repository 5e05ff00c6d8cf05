"""6. Does a memory of two 10 x 10 pictures restore their damaged copies within 1,000 updates?"""

import numpy as np
from common import Experiment, interval

import jaxspin as js

# A house and a fish; then the house without a corner, and the fish under specks.
DRAWING = """
....##....  ..........  ....#.....  .#......#.
...####...  ....##....  ...##.....  ....##....
..######..  #..#####..  ..###...#.  #..##.##.#
.########.  ##.######.  .####.....  .#.####.#.
##########  #######.##  #####.....  ###.###.##
.#......#.  ##########  .#........  #.####.###
.#.##...#.  ##.######.  .#.##...#.  ##..#####.
.#.##...#.  #..#####..  .#..#...#.  #..##.##.#
.#.##...#.  ....##....  .#.##.#.#.  ..#.##....
.########.  ..........  .###.####.  #......#..
"""
SNAPSHOTS = 0, 50, 100, 200, 1000  # updates

experiment = Experiment(__doc__)
pictures = (
    np.array([list(map(list, line.split())) for line in DRAWING.strip().split("\n")]).swapaxes(0, 1) == "#"
)
memory = js.Memory(pictures[:2])
figure, grid = experiment.figure(
    2, len(SNAPSHOTS) + 1, size=(9, 3.4), subplot_kw={"xticks": [], "yticks": []}
)
for index, (name, row) in enumerate(zip(["house", "fish"], grid, strict=True)):
    cues = [pictures[2 + index]] * experiment.size(20_000, 100)
    print(f"The {name}, with {(cues[0] != pictures[index]).sum()} wrong pixels:")
    row[0].imshow(pictures[index], cmap="binary")
    row[0].set_title("stored")
    for axes, updates in zip(row[1:], SNAPSHOTS, strict=True):
        result = memory.recall(cues, updates=updates, order="random", seed=index)
        print(
            f"  after {updates:>5,} updates {interval(result.failure_rate(index), '.2%')} are not yet exact"
        )
        axes.imshow(result.states[0], cmap="binary")
        axes.set_title(f"{updates:,} updates")
    print(
        f"  until stable, {interval(memory.recall(cues, order='random', seed=2).failure_rate(index), '.2%')}"
    )
experiment.save(figure)
