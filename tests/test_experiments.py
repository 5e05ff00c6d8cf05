"""Every experiment runs, and the textbook's Boltzmann rule is Glauber's at four times the temperature."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import truth
from PIL import Image
from scipy.special import expit

import jaxspin as js

FOLDER = Path(__file__).parent.parent / "experiments"


@pytest.mark.parametrize("script", sorted(FOLDER.glob("[0-9]*.py")), ids=lambda script: script.stem)
def test_a_small_run_prints_intervals_and_draws(script, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [str(script), "--small", "--figures", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(r"\d%? to -?\d", printed) and not re.search(r"\bnan\b", printed)
    with Image.open(tmp_path / f"{script.stem}.png") as figure:
        assert np.std(figure) > 0


def test_the_textbook_rule_is_glauber_at_four_times_the_temperature(backend):
    numbers, states = np.array([1, 2, 3, 5, 8]), truth.all_states(5)
    weights = np.diag(numbers**2) - np.outer(numbers, numbers)
    chances = np.full(32, 1 / 32)
    for update in range(24):
        up = expit(states @ weights / (30 * 0.7 ** (update // 4)))  # P(s_k = +1), for each state and k
        matrix = np.zeros((32, 32))
        for state, k in np.ndindex(up.shape):
            matrix[state, state | 1 << k] += up[state, k] / 5
            matrix[state, state & ~(1 << k)] += (1 - up[state, k]) / 5
        chances = chances @ matrix
    settings = {"rule": "glauber", "order": "random", "updates": 24, "backend": backend, "seed": 1}
    result = js.anneal(js.Partition(numbers), 50_000, schedule=js.Schedule.stepwise(120, 0.7, 4), **settings)
    truth.assert_distributed_as(result.states, chances)
