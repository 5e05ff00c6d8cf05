"""QUBOs and Ising models in every format, against the function that was written."""

import csv
import io
import itertools
import re
from pathlib import Path

import dimod
import numpy as np
import pandas as pd
import pytest
import scipy.io
from files import AS_SAVED, damaged, saving_fixture
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import jaxspin as js

saved = saving_fixture()

Q = np.array([[-1, 4, 0, 0], [0, 2, 0.001, 0], [0, 0, -3, -6], [0, 0, 0, 5]])
BITS = np.array(list(itertools.product([0, 1], repeat=4)))
VALUES = np.einsum("ri,ij,rj->r", BITS, Q, BITS)
TERMS = "0 0 -1\n1 1 2\n2 2 -3\n3 3 5\n0 1 4\n1 2 1e-3\n2 3 -6\n"
HALVES = "4 7\n1 1 -1\n2 2 2\n3 3 -3\n4 4 5\n1 2 2\n3 2 5e-4\n3 4 -3\n"
SAMPLES = {
    "qbsolv": "c a comment\np qubo 0 4 4 3\n" + TERMS.replace("0 1 4", "c couplers\n0 1 4"),
    "Biq Mac sparse": HALVES,
    "OR-Library": "1\n" + HALVES,
    "COO": "# vartype=BINARY\n" + TERMS,
    "a matrix": "-1 4 0 0\n0 2 1e-3 0\n0 0 -3 -6\n0 0 0 5\n",
}
DATA = Path(__file__).parents[2] / "shared" / "data"


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


BINARY_SAMPLES = {
    "npy": written(lambda file: np.save(file, Q)),
    "npz": written(lambda file: np.savez_compressed(file, Q=(Q + Q.T) / 2)),
    "sparse npz": written(lambda file: sparse.save_npz(file, sparse.csr_array(Q), compressed=False)),
    "dimod": dimod.BQM(Q, "BINARY").to_file().read(),
}


@pytest.mark.parametrize("variant", AS_SAVED)
@pytest.mark.parametrize("sample", SAMPLES)
def test_models_as_people_save_them(saved, sample, variant):
    model = js.read_model(saved(AS_SAVED[variant](SAMPLES[sample])), "qubo")
    assert model.value(BITS) == pytest.approx(VALUES, abs=1e-12)
    assert f"as {sample}:" in model.origin
    assert model.maximize == (sample == "OR-Library")


@pytest.mark.parametrize(
    "content",
    [
        *BINARY_SAMPLES.values(),
        written(lambda file: scipy.io.mmwrite(file, sparse.coo_array(Q))),
        written(lambda file: scipy.io.mmwrite(file, sparse.coo_array(Q + Q.T) / 2, symmetry="symmetric")),
        written(lambda file: scipy.io.mmwrite(file, Q)),
    ],
    ids=range(7),
)
def test_what_other_libraries_write(saved, content):
    assert js.read_model(saved(content), "qubo").value(BITS) == pytest.approx(VALUES, abs=1e-12)


@pytest.mark.parametrize("labels", [("z", "y x", "b", "a"), (0, 1, 2, 3)])
@pytest.mark.parametrize(("index", "header"), [(True, True), (False, True)])
@pytest.mark.parametrize("title", ["", "My model\n"])
def test_a_matrix_keeps_its_labels(saved, labels, index, header, title):
    model = js.read_model(
        saved(title + pd.DataFrame(Q, labels, labels).to_csv(index=index, header=header)), "qubo"
    )
    assert model.labels == labels
    assert model.value(BITS) == pytest.approx(VALUES, abs=1e-12)


def test_ising_models(saved):
    spins, fields, couplings = 2 * BITS - 1, np.diag(Q), np.triu(Q, 1)
    expected = spins @ fields + np.einsum("ri,ij,rj->r", spins, couplings, spins)
    one_based = "4 7\n" + re.sub(r"(?m)^(\d) (\d)", lambda m: f"{int(m[1]) + 1} {int(m[2]) + 1}", TERMS)
    for content in (
        TERMS,
        one_based,
        SAMPLES["a matrix"],
        written(lambda f: np.savez(f, h=fields, J=couplings)),
    ):
        model = js.read_model(saved(content), "ising", maximize=True)
        assert model.value(spins) == pytest.approx(expected)
        assert model.optimum() == pytest.approx(expected.max())
    bqm = dimod.BQM({("a", 1): 1, "b": -2}, {("b", ("a", 1)): 0.5}, 7, "SPIN")
    result = js.anneal(js.read_model(saved(bqm.to_file().read())), 10, seed=1)
    assert (result.best, result.solution) == (3.5, {("a", 1): -1, "b": 1})


def test_instances_and_sense(saved):
    path = saved("2\n2 1\n1 1 3\n2 2\n1 2 4\n2 2 -1\n")
    assert [js.read_model(path, instance=k).optimum() for k in (1, 2)] == [3, 7]
    assert js.read_model(path, instance=2, maximize=False).optimum() == -1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("2\n1 1\n1 1 3\n1 1\n1 1 4\n", {}, ", line 1: .* choose one with --instance 1 to 2"),
        ("1\n" + HALVES, {"instance": 2}, ", line 1: .* no instance 2"),
        ("2\n" + HALVES, {"instance": 1}, ", line 1: the header promises 2 problems"),
        (HALVES, {"instance": 2}, " holds one problem"),
        ("2 2\n1 2 3\n2 1 3\n", {}, ", line 3: this pair is listed again"),
        ("p qubo 0 2 0 1\n0 2 1\n", {}, ", line 2: vertex 2 is not one of 0 to 1"),
        (SAMPLES["qbsolv"], {"kind": "ising"}, ", read as qbsolv, holds a model for qubo"),
        (TERMS, {"kind": None}, " does not say what its variables are"),
        ("# vartype=INTEGER\n" + TERMS, {}, ", line 1: the vartype"),
        ("0 1 2\n1 2 3\n0 2 1\n", {}, " can be read as COO or as a matrix"),
        ("1 2 3 4\n5 6 7 8\n", {}, ", line 2: a matrix must be square, but this one is 2 x 4"),
        ("1,2,3,4\n1,,3,4\n1,2,3,4\n1,2,3,4\n", {}, ", line 2: '' is not a finite number"),
        (",a,b\nb,1,2\na,3,4\n", {"format": "matrix"}, ", line 1: the labels must be"),
        (written(lambda file: np.save(file, np.array([{}]))), {}, " cannot be read as NumPy's"),
        (written(lambda file: np.savez(file, a=Q, b=Q)), {}, " must hold one matrix"),
    ],
    ids=range(15),
)
def test_ambiguous_and_wrong_files(saved, content, options, message):
    with pytest.raises(ValueError, match=rf"input\.txt{message}"):
        js.read_model(saved(content), **{"kind": "qubo"} | options)


def terms(model):
    """Under the positions that the samples' variables have."""
    form = model.network.terms
    names = [str(label) for label in model.labels or range(model.size)]
    square = (form.pairs + sparse.diags_array(form.linear, dtype=None)).todok()
    return {(*sorted([names[a], names[b]]), abs(weight)) for (a, b), weight in square.items()}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.filterwarnings("ignore:.*label of its own")
@settings(max_examples=150)
@given(data=st.data())
def test_a_damaged_model_gives_its_other_terms_or_a_message(saved, sample, data):
    intact = terms(js.Qubo(Q))
    try:
        model = js.read_model(saved(data.draw(damaged(SAMPLES[sample]))), "qubo")
    except ValueError as error:
        assert re.search(r"input\.txt(, line \d+:| can be read as| looks like)", str(error))
    else:
        # The damage touches two lines at most, unless it makes a sound file of another format.
        assert len(intact - terms(model)) <= 2 or f"as {sample}:" not in model.origin


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("sample", BINARY_SAMPLES)
@settings(max_examples=100)
@given(data=st.data())
def test_a_damaged_binary_file_gives_a_model_or_a_message(saved, sample, data):
    content = bytearray(BINARY_SAMPLES[sample])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    try:
        model = js.read_model(saved(content[: data.draw(st.none() | st.integers(0, len(content)))]), "qubo")
    except (ValueError, TypeError) as error:
        assert "input.txt" in str(error)
    else:
        assert np.isfinite(model.value(np.ones(model.size)))


@pytest.mark.skipif(not DATA.exists(), reason="the public instances are not at hand")
def test_public_instances_have_their_published_optima():
    with (DATA / "index.csv").open() as index:
        rows = [row for row in csv.DictReader(index) if row["path"].startswith(("biqmac", "orlib", "qubo"))]
    for row in rows:
        path, values = DATA / row["path"], row["best_known"].split(";")
        if row["format"] == "rudy":
            problem = js.MaxCut(js.read_graph(path))
        else:
            unsaid = row["format"] == "qbsolv" and row["sense"] == "max"
            problem = js.read_model(path, "qubo", instance=len(values), maximize=unsaid or None)
        bests = (
            js.anneal(problem, replicas, seed=1).best for replicas in (256, 16_384)
        )  # more only if needed
        assert pytest.approx(float(values[-1]), abs=1e-9) in bests, path
