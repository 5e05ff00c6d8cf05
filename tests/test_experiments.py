"""A small run of each experiment prints the conclusion that docs/experiments.md draws from the full one."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import truth
from PIL import Image
from scipy import stats
from scipy.optimize import brentq
from scipy.special import comb, expit

import jaxspin as js

FOLDER = Path(__file__).parent.parent / "experiments"
SIGNIFICANCE = 1e-4


def numbers_after(words, printed):
    """The first number after each occurrence of a regular expression. A percentage becomes a share."""
    found = re.findall(rf"(?:{words})\s+([\d,.]*\d)(%?)", printed)
    assert found, f"{words!r} was not printed"
    return np.array([float(text.replace(",", "")) / (100 if sign else 1) for text, sign in found])


def assert_near(shares, trials, chance):
    """Each share of so many independent trials could have come from this chance."""
    for share in np.atleast_1d(shares):
        assert stats.binomtest(round(share * trials), trials, chance).pvalue > SIGNIFICANCE, share


def descent_sticks_in_local_minima(printed):
    failures = numbers_after("numba|jax", printed)
    assert_near(failures, 200, 0.444)
    assert numbers_after("energy rose:", printed) == 0
    assert 0.8 * failures[0] <= numbers_after("local minimum:", printed) <= failures[0]


def boltzmann_fails_a_fifth_of_the_time(printed):
    failures = numbers_after("numba|jax|literal formula:", printed)
    assert len(failures) == 3
    assert_near(failures, 1000, 0.219)


def hopfield_is_far_behind_the_other_rules(printed):
    assert_near(numbers_after("numba|jax", printed), 100, 0.213)
    in_random_and_index_order = {
        "Hopfield": (0.427, 0.719),
        "Boltzmann": (0.219, 0.236),
        "Metropolis at T": (0.213, 0.283),
        "Metropolis at 4T": (0.215, 0.225),
    }
    for rule, chances in in_random_and_index_order.items():
        for share, chance in zip(numbers_after(rule, printed), chances, strict=True):
            assert_near(share, 200, chance)
    assert not re.search(r"Hopfield.*\)  the best", printed)


def patience_helps_little_and_more_bits_hurt(printed):
    for share, chance in zip(numbers_after(" updates", printed), (0.267, 0.214, 0.248, 0.197), strict=True):
        assert_near(share, 64, chance)
    # Each has the failures of annealing's final state, its best visited state, descent and Karmarkar-Karp.
    few_bits = numbers_after(" 4 bits", printed)
    many_bits = numbers_after("12 bits", printed)
    assert few_bits[0] < 0.5 and not few_bits[1:].any()
    assert many_bits[0] > 0.8 and many_bits[0] >= many_bits[1]


def a_penalty_buys_balance_with_a_heavier_cut(printed):
    mild_cut, firm_cut = numbers_after(r"λ = \S+ +cut", printed)
    mild_imbalance, firm_imbalance = numbers_after("imbalance", printed)
    assert mild_cut < 7 and mild_imbalance > 12
    assert firm_imbalance == 0 and 45 <= firm_cut < 50
    assert numbers_after("cut found has", printed) == 45
    assert float(re.search(r"by at most (\S+)", printed)[1]) < 1e-12


def a_picture_is_restored_once_each_wrong_pixel_is_drawn(printed):
    for updates in 200, 1000:
        shares = numbers_after(f"after +{updates:,} updates", printed)
        for share, wrong in zip(shares, numbers_after("(?:house|fish), with", printed), strict=True):
            missed = np.arange(wrong + 1)  # by inclusion and exclusion
            all_drawn = ((-1) ** missed * comb(wrong, missed) * (1 - missed / 100) ** updates).sum()
            assert_near(share, 100, 1 - all_drawn)
    assert not numbers_after("until stable,", printed).any()


def warmth_frees_mixtures_and_keeps_patterns(printed):
    # Each has 0.1 Tc and 0.6 Tc for one rule, and then for the other.
    freed = numbers_after("mixture freed", printed)
    assert (freed[::2] < 0.1).all() and (freed[1::2] > 0.9).all()
    assert (numbers_after("pattern kept", printed) > 0.9).all()
    mean_field = brentq(lambda overlap: np.tanh(overlap / 0.6) - overlap, 0.1, 1)
    np.testing.assert_allclose(numbers_after("overlap", printed), [1, mean_field] * 2, atol=0.03)


def names_give_colours_and_three_wrong_bits_are_restored(printed):
    assert numbers_after(r"fails to give \w+:", printed).tolist() == [0] * 6
    with_bits, with_spins = numbers_after(r"\d wrong bits", printed).reshape(2, 10)
    assert not with_bits[:3].any() and not with_spins[:3].any()
    assert_near(with_bits[5], 60, 0.114)
    assert_near(with_spins[5], 60, 0.092)


def the_noise_that_is_survived_depends_on_the_load(printed):
    light, overloaded = numbers_after("from 15% noise", printed)
    assert light == 1 and overloaded < 0.2
    (survived,) = numbers_after("9 in 10 survive", printed)
    assert survived >= 0.3


def spurious_states_come_first_and_dreams_weaken_a_favourite(printed):
    spurious, lost = numbers_after("load 0.02", printed)
    assert spurious > 0.1 and lost == 0
    assert (numbers_after("load 0.3", printed) > 0.8).all()
    overlaps = numbers_after("load (?:0.05|2)", printed)
    assert len(overlaps) == 6 and (overlaps > 0.95).all()
    stored_twice = printed.split("stored twice")[1]
    _, favourite_before, _ = numbers_after("dreams 0", stored_twice)
    _, favourite_after, lost = numbers_after("dreams 50", stored_twice)
    assert favourite_before > 0.85 > favourite_after and lost == 0


def the_1985_network_gives_few_but_short_tours(printed):
    assert "181,440 tours, from 2.690671" in printed
    for share, chance in zip(numbers_after(": valid", printed), (0.18, 0.97, 0.999), strict=True):
        assert_near(share, 256, chance)
    classic, firm, annealed = numbers_after("median rank", printed)
    assert 1 == annealed < classic < firm < 181_440 / 2


def only_the_1985_values_stop_giving_tours_at_fifteen_cities(printed):
    assert numbers_after("On fresh seeds", printed) > 0.8
    assert_near(numbers_after("1985, 15 cities: valid", printed), 16, 0.031)
    assert (numbers_after(r"1000, \d+ cities: valid", printed) > 0.6).all()
    assert (numbers_after(r"annealed, \d+ cities: valid", printed) == 1).all()


def the_exact_chains_rank_the_rules_and_the_samples_agree(printed):
    energy = (truth.all_states(8) @ np.arange(1, 9)) ** 2
    cooling = 1000 * 0.9 ** (np.arange(2000) // 20)
    chains = {"Hopfield": ("hopfield", 0), "Boltzmann": ("glauber", 4), "Metropolis": ("metropolis", 1)}
    for place, order in enumerate(["random", "sequential"]):
        failures = {}
        for name, (rule, factor) in chains.items():
            chances = truth.propagate(energy, rule, factor * cooling, range(8), order == "random")
            failures[name] = chances[energy > 0].sum()
            assert numbers_after(f"{name} +exact", printed)[place] == pytest.approx(failures[name], abs=1e-8)
        assert f"In {order} order {min(failures, key=failures.get)} fails least" in printed
    assert "The samples agree" in printed


def annealing_finds_ground_states_sooner_than_descent(printed):
    # A row has the size, the instances, the best length and its edge, then the median and its interval.
    rows = re.findall(r"(?m)^ +40 +\d+ +\d+ +[a-z]* +([\d.]+) +([\d.]+) +([\d.]+)", printed)
    times = dict(zip(["Hopfield", "Boltzmann", "Metropolis"], np.array(rows, float), strict=True))
    best = min(times, key=lambda name: times[name][0])
    verdict = re.search(rf"{best} has the lowest time at 40 spins: (.*)", printed)[1]
    clearly_slower = {name for name, (_, low, _) in times.items() if low > times[best][2]}
    assert set(re.findall("[A-Z][a-z]+", verdict.split("not told apart")[0])) == clearly_slower
    assert best != "Hopfield" and (numbers_after("b =", printed) > 0).all()


# What each script must conclude, by its number. The chances are those of the full runs.
CONCLUSIONS = {
    1: descent_sticks_in_local_minima,
    2: boltzmann_fails_a_fifth_of_the_time,
    3: hopfield_is_far_behind_the_other_rules,
    4: patience_helps_little_and_more_bits_hurt,
    5: a_penalty_buys_balance_with_a_heavier_cut,
    6: a_picture_is_restored_once_each_wrong_pixel_is_drawn,
    7: warmth_frees_mixtures_and_keeps_patterns,
    8: names_give_colours_and_three_wrong_bits_are_restored,
    9: the_noise_that_is_survived_depends_on_the_load,
    10: spurious_states_come_first_and_dreams_weaken_a_favourite,
    11: the_1985_network_gives_few_but_short_tours,
    12: only_the_1985_values_stop_giving_tours_at_fifteen_cities,
    13: the_exact_chains_rank_the_rules_and_the_samples_agree,
    14: annealing_finds_ground_states_sooner_than_descent,
}


@pytest.mark.parametrize("script", sorted(FOLDER.glob("[0-9]*.py")), ids=lambda script: script.stem)
def test_a_small_run_reaches_the_conclusion_and_draws(script, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [str(script), "--small", "--figures", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(r"\d%? to -?\d", printed) and not re.search(r"\bnan\b", printed)
    if conclusion := CONCLUSIONS.get(int(script.stem[:2])):
        conclusion(printed)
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
