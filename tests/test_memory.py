"""Storage and recall, against the textbook formulas written out in loops."""

import json
from typing import get_args

import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import special, stats

import jaxspin as js
from jaxspin._base import archive
from jaxspin.annealing import execution
from jaxspin.memory.memory import RULES
from jaxspin.memory.weights import Way, Weights
from jaxspin.runtime import devices


def random_patterns(count, size, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (count, size))


def hebb_sums(patterns):
    return patterns.T @ patterns - len(patterns) * np.eye(patterns.shape[1], dtype=int)


def descend(sums, cue, off=-1, held=()):
    """Threshold units in index order, until a sweep changes nothing. A zero field changes nothing."""
    state, before = cue.copy(), None
    while not np.array_equal(state, before):
        before = state.copy()
        for i in range(len(state)):
            if i not in held and (field := sums[i] @ state):
                state[i] = 1 if field > 0 else off
    return state


def prefer(way, patch):
    """Make memories that have factors run this way, wherever it can."""

    def fastest(weights, cues, settings):
        plain_descent = settings.rule == "hopfield" and settings.order == "sequential" and settings.sweeps
        return "full" if weights.factors is None else way if plain_descent or way == "full" else "low rank"

    patch.setattr(Weights, "_fastest_way", fastest)


@pytest.fixture(params=["low rank", "full", "products"])
def either_form(request, monkeypatch):
    prefer(request.param, monkeypatch)


def test_hebb_and_projection_weights():
    patterns = random_patterns(7, 20)
    assert (js.Memory(patterns).weights == hebb_sums(patterns) / 7).all()
    projector = np.linalg.pinv(patterns) @ patterns
    expected = projector - np.diag(np.diag(projector))
    np.testing.assert_allclose(js.Memory(patterns, "projection").weights, expected, atol=1e-12)


def test_storkey_weights():
    patterns, size = random_patterns(5, 13), 13
    weights = np.zeros((size, size))
    for x in patterns:
        h = np.array(
            [
                [sum(weights[i, k] * x[k] for k in {*range(size)} - {i, j}) for j in range(size)]
                for i in range(size)
            ]
        )
        weights += (np.outer(x, x) - x[:, None] * h.T - h * x) / size * (1 - np.eye(size))
    np.testing.assert_allclose(js.Memory(patterns, "storkey").weights, weights, atol=1e-12)


def test_a_dream_subtracts_a_stable_state():
    patterns = random_patterns(3, 30)
    memory = js.Memory(patterns, "unlearning", epsilon=0.03, dreams=1)
    outer = (js.Memory(patterns).weights - memory.weights) / 0.03 + np.eye(30)
    dream = np.rint(outer[0]).astype(int)
    np.testing.assert_allclose(outer, np.outer(dream, dream), atol=1e-9)
    assert (descend(hebb_sums(patterns), dream) == dream).all()


@pytest.mark.parametrize(
    ("rule", "load", "works"),
    [
        ("hebb", 0.12, True),
        ("hebb", 0.2, False),
        ("storkey", 0.3, True),
        ("unlearning", 0.4, True),
        ("projection", 0.5, True),
    ],
)
def test_capacity(rule, load, works):
    memory = js.Memory(random_patterns(int(500 * load), 500), rule)
    overlap = memory.recall(memory.noisy(0.05, seed=1)).overlaps.diagonal().mean()
    assert overlap > 0.95 if works else overlap < 0.7


@pytest.mark.parametrize("rule", ["polynomial", "exponential"])
def test_dense_memories_hold_more_patterns_than_neurons(rule):
    memory = js.Memory(random_patterns(400, 100), rule)
    assert (memory.recall(memory.noisy(0.1, seed=1)).states == memory.patterns).all()


def test_unlearning_stops_before_it_erases():
    patterns = random_patterns(40, 100)
    memory = js.Memory(patterns, "unlearning")
    assert memory.recall(patterns).rates["stored"].estimate == 1
    overdone = js.Memory(patterns, "unlearning", dreams=2 * memory.dreams)
    assert overdone.recall(patterns).rates["stored"].estimate == 0


@pytest.mark.parametrize(("units", "off"), [("spin", -1), ("binary", 0)])
@pytest.mark.parametrize("count", [2, 3, 6])
def test_descent_is_literal_with_zero_fields(units, off, count, either_form, backend):
    patterns = np.where(np.arange(15) < 9, 1, -1) * np.ones((count, 1), int)
    patterns = np.random.default_rng(count).permuted(patterns, axis=1)  # the biases share a divisor
    cues = np.where(truth.all_states(15)[::300] > 0, 1, off)
    result = js.Memory(np.where(patterns > 0, 1, off), units=units).recall(cues, backend=backend)
    assert (result.states == [descend(hebb_sums(patterns), cue, off) for cue in cues]).all()


@pytest.mark.parametrize(("units", "off"), [("spin", -1), ("binary", 0)])
def test_each_cue_clamps_its_own_neurons(units, off, either_form, backend):
    patterns, known = random_patterns(4, 15), random_patterns(40, 15, 1) > 0
    known[:, 0] = True
    memory = js.Memory(np.where(patterns > 0, 1, off), units=units)
    cues, options = np.where(random_patterns(40, 15, 2) > 0, 1, off), {"known": known, "seed": 3}
    starts = memory.recall(cues, updates=0, **options).states
    assert (starts == cues)[known].all()
    expected = [
        descend(hebb_sums(patterns), s, off, np.flatnonzero(k)) for s, k in zip(starts, known, strict=True)
    ]
    assert (memory.recall(cues, clamp=True, backend=backend, **options).states == expected).all()


@pytest.mark.parametrize("rule", RULES)
def test_clamps_hold_at_any_temperature(rule):
    memory, known = js.Memory(random_patterns(3, 16), rule), random_patterns(64, 16, 1) > 0
    cues = np.where(known, random_patterns(64, 16, 2), np.nan)
    for options in {"temperature": 1e4, "sweeps": 20}, {"order": "random"}:
        result = memory.recall(cues, clamp=True, seed=1, **options)
        assert (result.states == cues)[known].all()
    assert result.stable.all()


@pytest.mark.parametrize("rule", RULES)
def test_a_partial_cue_is_completed(rule):
    patterns = random_patterns(4, 100)
    cues = np.ma.masked_array(patterns, np.tile(np.arange(100) >= 70, (4, 1)))
    for clamp in False, True:
        assert (js.Memory(patterns, rule).recall(cues, clamp=clamp, seed=1).states == patterns).all()


@pytest.mark.parametrize(
    ("storage", "units", "rule", "order"),
    [
        ("hebb", "spin", "glauber", "sequential"),
        ("hebb", "binary", "metropolis", "random"),
        ("projection", "binary", "glauber", "sequential"),
        ("polynomial", "spin", "metropolis", "sequential"),
        ("exponential", "spin", "glauber", "random"),
    ],
)
def test_warm_recall_follows_the_exact_chain(storage, units, rule, order, either_form):
    patterns, states = random_patterns(3, 5, 4), truth.all_states(5)
    memory = js.Memory(patterns, storage, units=units)
    if storage == "polynomial":
        energy = -5 / 4 * ((states @ patterns.T / 5) ** 4).sum(axis=1)
    elif storage == "exponential":
        energy = -special.logsumexp(states @ patterns.T, axis=1)
    else:
        energy = truth.energies(memory.weights, np.zeros(5), states > 0 if units == "binary" else states)
    np.testing.assert_allclose(memory.energy(states), energy, atol=1e-12)
    schedule = js.Schedule.stepwise(3, 0.7, 3)
    result = memory.recall(
        states[[9] * 20_000], rule=rule, order=order, schedule=schedule, updates=13, seed=1
    )
    temperatures = 3 * 0.7 ** (np.arange(13) // 3)
    chances = truth.propagate(energy, rule, temperatures, range(5), order == "random", np.eye(32)[9])
    truth.assert_distributed_as(result.states, chances)


@pytest.mark.parametrize("options", [{"order": "random"}, {"temperature": 30.0}, {"order": "colored"}])
def test_without_a_length_every_state_ends_stable(options):
    patterns = random_patterns(30, 100)
    memory, cues = js.Memory(patterns), random_patterns(200, 100, 1)
    result = memory.recall(cues, **options)
    assert (result.states * (result.states @ hebb_sums(patterns)) >= 0).all() and result.stable.all()
    assert (memory.recall(cues, seed=result.seed, threads=1, **options).states == result.states).all()
    assert not memory.recall(cues, updates=10, **options).stable.any()


def test_outcomes_and_rates():
    patterns = random_patterns(3, 200)
    result = js.Memory(patterns).recall(
        [patterns[2], patterns[0], -patterns[1], np.sign(patterns.sum(axis=0))]
    )
    assert result.outcome.tolist() == ["stored", "stored", "inverted", "spurious"]
    assert (result.pattern[:3].tolist(), result.overlap[:3].tolist()) == ([2, 0, 1], [1, 1, -1])
    assert (result.overlaps == result.states @ patterns.T / 200).all()
    assert result.rates["inverted"] == pytest.approx((0.25, *stats.binomtest(1, 4).proportion_ci()))
    assert (result.failure_rate().failures, result.failure_rate(expected=2).failures) == (2, 3)
    assert "Cue 3         inverted: pattern 2, overlap -1" in str(result)
    assert len(result.plot().axes) == 12


def test_min_overlap_and_a_stored_inverse():
    pattern = random_patterns(1, 100)[0]
    memory = js.Memory([pattern, -pattern])
    assert memory.recall(-pattern).outcome.tolist() == ["stored"]
    cues = memory.noisy(0.02, seed=1)
    assert memory.recall(cues, updates=0).outcome.tolist() == ["spurious"] * 2
    assert memory.recall(cues, updates=0, min_overlap=0.96).pattern.tolist() == [0, 1]


@pytest.mark.parametrize("shape", [(64,), (4, 16)])
@pytest.mark.parametrize(("dtype", "off"), [(int, -1), (int, 0), (bool, 0), (np.uint8, 0), (float, -1)])
def test_patterns_come_back_as_they_went_in(shape, dtype, off):
    patterns = np.where(random_patterns(2, 64) > 0, 1, off).astype(dtype).reshape(2, *shape)
    memory = js.Memory(patterns)
    np.testing.assert_array_equal(memory.recall(memory.noisy(0.1, seed=1)).states, patterns, strict=True)
    np.testing.assert_array_equal(memory.recall(patterns[1]).states, patterns[1:], strict=True)
    assert memory.recall(patterns.reshape(2, 64)).states.shape == (2, 64)


def test_large_images_need_no_matrix():
    pictures = random_patterns(10, 256 * 256).reshape(10, 256, 256) > 0
    for rule in "hebb", "projection":
        memory = js.Memory([Image.fromarray(picture) for picture in pictures], rule)
        assert (np.array(memory.recall(memory.noisy(0.3, seed=1)).images) == pictures).all()


def test_patterns_of_ones_take_the_coding_that_follows():
    assert js.Memory([1, 1, 1]).recall([0, 0, 0]).states.tolist() == [[0, 0, 0]]
    assert js.Memory([1, 1, 1]).store([1, 0, 0]).patterns.tolist() == [[1, 1, 1], [1, 0, 0]]


@pytest.mark.parametrize("rule", RULES)
def test_storing_later_and_saving_change_nothing(rule, tmp_path):
    patterns, cues = random_patterns(8, 36).reshape(8, 6, 6) > 0, random_patterns(64, 36, 1)
    whole, later = js.Memory(patterns, rule), js.Memory(patterns[:5], rule)
    later.recall(cues)
    later.save(tmp_path / "memory.npz")
    loaded = js.load(tmp_path / "memory.npz")
    assert (loaded.energy(cues) == later.energy(cues)).all()
    for memory in later, loaded:
        memory.store(patterns[5]).store(patterns[6:])
        np.testing.assert_array_equal(memory.patterns, patterns, strict=True)
        assert (memory.recall(cues).states == whole.recall(cues).states).all()


def test_the_documented_format_opens(tmp_path):
    options = {"degree": None, "epsilon": None, "dreams": None, "seed": 0}
    facts = {"rule": "unlearning", "units": "spin", "options": options, "dreams": 7, "divisor": 50}
    facts |= {"shape": [2], "off": 0, "dtype": "uint8"}
    arrays = {"patterns": np.int8([[1, -1]]), "matrix": np.array([[0, -43], [-43, 0]])}
    archive.write(tmp_path / "old.npz", "memory", facts, arrays)
    memory = js.load(tmp_path / "old.npz")
    assert (memory.patterns.tolist(), memory.weights[0, 1], memory.dreams) == ([[1, 0]], -0.86, 7)
    archive.write(tmp_path / "bad.npz", "memory", facts | {"shape": [3]}, arrays)
    with pytest.raises(ValueError, match="damaged"):
        js.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("rule", RULES)
def test_repeated_and_dependent_patterns(rule):
    a, b = random_patterns(2, 120)
    half = np.arange(120) < 60
    patterns = np.array([a, b, np.where(half, a, b), np.where(half, b, a)] * 2)
    result = js.Memory(patterns, rule).recall(patterns)
    assert (result.states == patterns).all() and not result.failure_rate(expected=range(8)).failures


def test_many_repeats_do_not_make_storkey_diverge():
    patterns = random_patterns(3, 20)
    repeated = js.Memory(np.tile([*patterns, *-patterns], (2000, 1)), "storkey")
    assert (repeated.weights == js.Memory(patterns, "storkey").weights).all()


@given(st.integers(1, 14), st.integers(1, 8), st.integers(0, 999), st.sampled_from(get_args(Way)))
def test_projection_keeps_any_patterns(count, size, seed, way):
    patterns = random_patterns(count, size, seed)
    with pytest.MonkeyPatch.context() as patch:
        prefer(way, patch)
        assert (js.Memory(patterns, "projection").recall(patterns).states == patterns).all()


@given(st.integers(1, 6), st.integers(1, 9), st.integers(0, 999), st.sampled_from(RULES[:4]), st.booleans())
def test_descent_never_raises_the_energy(count, size, seed, rule, binary):
    memory = js.Memory(random_patterns(count, size, seed), rule, units="binary" if binary else "spin")
    cues = random_patterns(20, size, seed + 1)
    result = memory.recall(cues, order="random", seed=seed)
    assert (memory.energy(result.states) <= memory.energy(cues) + 1e-12).all() and result.stable.all()


@pytest.mark.parametrize(
    ("patterns", "options", "message"),
    [
        ([], {}, "no patterns"),
        ([[]], {}, "no patterns"),
        ([[1, -1], [1]], {}, "unequal length"),
        ([[1, 2]], {}, "hold 1, 2"),
        ([[1, 0, -1]], {}, "hold -1, 0, 1"),
        ([[1, np.nan]], {}, "only cues"),
        ("digits.txt", {}, "read_patterns"),
        (None, {}, "must hold numbers"),
        ([Image.new("L", (2, 2), 128)], {}, "not black and white"),
        ([[1, -1]], {"rule": "heb"}, "Did you mean 'hebb'"),
        ([[1, -1]], {"degree": 3}, "polynomial rule"),
        ([[1, -1]], {"rule": "unlearning", "epsilon": 0}, "epsilon"),
        ([[1, -1]], {"rule": "exponential", "units": "binary"}, "no binary units"),
        (np.ones((1, 10**6)), {"rule": "storkey"}, "GB of memory"),
    ],
)
def test_bad_patterns(patterns, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.Memory(patterns, **options)


@pytest.mark.parametrize(
    ("cues", "options", "message"),
    [
        ([1, -1], {}, r"shape \(3,\)"),
        ([1, 0, 0], {}, "NaN means unknown"),
        ([1, 1, 1], {"clamp": True}, "known part"),
        ([1, 1, 1], {"clamp": [0]}, "True or False"),
        ([1, 1, 1], {"known": [0, 1, 2]}, "mask"),
        ([1, 1, 1], {"rule": "metropolis"}, "needs a temperature"),
        ([1, 1, 1], {"temperature": -1}, "at least 0"),
        ([1, 1, 1], {"temperature": 1, "schedule": [1]}, "not both"),
        ([1, 1, 1], {"min_overlap": 0}, "min_overlap"),
    ],
)
def test_bad_cues(cues, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        js.Memory([[1, -1, 1]]).recall(cues, **options)


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_matrix_products_give_the_states_of_single_updates(monkeypatch, units):
    """Over several blocks of neurons and batches of cues, overloaded so that many flips follow each other."""
    memory = js.Memory(random_patterns(60, 300), units=units)
    cues = random_patterns(300, 300, 1)
    known = np.random.default_rng(2).random((300, 300)) < 0.1
    ends = {}
    for way in "products", "full":
        prefer(way, monkeypatch)
        settings = {}, {"sweeps": 2}, {"known": known, "clamp": True}
        ends[way] = [memory.recall(cues, seed=1, **given).spins for given in settings]
    np.testing.assert_array_equal(ends["products"], ends["full"])


@pytest.mark.parametrize("rule", ["hebb", "storkey", "exponential"])
@pytest.mark.parametrize("settings", [{}, {"order": "random"}, {"temperature": 1, "sweeps": 10**8}])
def test_a_stopped_recall_counts_no_unfinished_cue(rule, settings):
    memory = js.Memory(random_patterns(3, 20), rule)
    result = memory.recall(memory.noisy(0.1), time_limit=0.2 if "sweeps" in settings else 0, **settings)
    assert (len(result), result.stopped) == (0, "time limit")
    assert "Stopped early" in result.report(expected=[0, 1, 2])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["best"] is None
    assert result.to_pandas().empty


def test_a_recall_that_is_stopped_while_warm_keeps_the_cues_that_got_through(monkeypatch):
    memory = js.Memory(random_patterns(3, 60))
    cues = memory.noisy(0.1, 2000, seed=1)
    whole = memory.recall(cues, temperature=1, seed=1, threads=1)
    anneal_batch = execution.anneal_batch

    def stop_after_a_warm_batch(plan, buffers, call, first):
        anneal_batch(plan, buffers, call, first)
        if plan.cooling.rule == "glauber":
            call.control.reason = "time limit"

    monkeypatch.setattr(execution, "anneal_batch", stop_after_a_warm_batch)
    part = memory.recall(cues, temperature=1, seed=1, threads=1)
    assert 0 < len(part) < len(cues) and part.stopped == "time limit"
    np.testing.assert_array_equal(part.spins, whole.spins[: len(part)])


@pytest.mark.parametrize(("count", "advised"), [(3, None), (20, "projection"), (100, "exponential")])
def test_the_advised_rule_holds_the_patterns(count, advised):
    patterns = random_patterns(count, 64)
    cues = js.Memory(patterns).noisy(0.05, seed=1)
    result = js.Memory(patterns).recall(cues)
    assert result.better_rule == advised
    assert (f"the {advised} rule" in result.report()) == bool(advised)
    assert "given target" not in result.report()
    assert js.Memory(patterns, advised or "hebb").recall(cues).failure_rate().estimate < 0.5


def test_names_reach_the_report_the_table_the_figure_and_the_file(tmp_path):
    patterns = random_patterns(3, 40)
    js.Memory(patterns[:2], names=["a$b$.png", "b.png"]).store(patterns[2:]).save(tmp_path / "memory.npz")
    result = js.load(tmp_path / "memory.npz").recall(patterns, names=["x", "y", "z"])
    assert result.to_pandas().pattern_name.tolist() == ["a$b$.png", "b.png", "pattern 3"]
    assert "y, stored: b.png" in result.report()
    assert {"x", "a$b$.png"} <= {axes.get_title() for axes in result.plot().axes}
    with pytest.raises(ValueError, match="1 names for 3 patterns"):
        js.Memory(patterns, names=["a"])


def test_a_dense_recall_on_fewer_threads_than_cores_keeps_each_program_to_one(monkeypatch):
    if devices.visible().accelerated:
        pytest.skip("threads do not limit an accelerator")
    monkeypatch.setattr(devices, "usable_cores", lambda: 8)
    monkeypatch.setattr(devices.Devices, "run", lambda on, *_: pytest.fail(f"one thread: {on.one_thread}"))
    memory = js.Memory(random_patterns(2, 8), "exponential")
    for threads in 1, 8:
        with pytest.raises(pytest.fail.Exception, match=f"one thread: {threads < 8}"):
            memory.recall(memory.patterns, threads=threads)
