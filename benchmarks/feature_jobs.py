"""One job for each feature, in Python, as a command and through dimod, for `features.py`.

A job draws an instance of a size, and writes the files that its command reads into the working folder.
Its calls start from plain data, so they include building the model, and they end with the report.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import dimod
import numpy as np

import jaxspin as js
from jaxspin.dimod import ConstrainedSampler
from jaxspin.generators.files import as_text
from jaxspin.results.face import Reportable

REPLICAS = 8
SWEEPS = 100
BRIEFLY = f"--replicas {REPLICAS} --sweeps {SWEEPS}"
READS = {"num_reads": REPLICAS, "num_sweeps": SWEEPS}

glass = js.generators.sherrington_kirkpatrick
lattice = js.generators.edwards_anderson
sampler = ConstrainedSampler()


class Job(NamedTuple):
    """The same work through each interface that has it."""

    python: Callable[[], object]
    command: str | None = None
    dimod: Callable[[], object] | None = None
    model: Callable[[], object] | None = None  # builds what `solve` would take


def shown(result: Reportable) -> None:
    result.report()


def annealed(model: Callable[[], object], command: str | None, sampled: Callable[[], object] | None) -> Job:
    """A few short anneals of a constrained model, after which the set-up weighs much."""
    return Job(
        lambda: shown(js.anneal(model(), REPLICAS, SWEEPS)),
        command and f"{command} {BRIEFLY}",
        sampled,
        model,
    )


def linear_constraints(size: int, seed: int, suffix: str = "lp") -> Job:
    """Groups of ten variables that hold one 1, and as many knapsacks over ten random variables each."""
    rng = np.random.default_rng(seed)
    names = np.array([f"x{k}" for k in range(size)])
    costs = dict(zip(names.tolist(), rng.integers(1, 100, size).tolist(), strict=True))
    rules = [(dict.fromkeys(group, 1), "==", 1) for group in names.reshape(-1, 10).tolist()]
    for group in rng.permutation(names).reshape(-1, 10).tolist():
        rules.append((dict(zip(group, rng.integers(1, 10, 10).tolist(), strict=True)), "<=", 12))

    def model() -> js.Constrained:
        built = js.Constrained(costs)
        for rule in rules:
            built.require(*rule)
        return built

    def written(terms: dict[str, int]) -> str:
        return " ".join(f"+{weight} {name}" for name, weight in terms.items())

    cqm = dimod.CQM()
    cqm.add_variables("BINARY", costs)
    cqm.set_objective(costs.items())
    for number, (terms, sense, bound) in enumerate(rules):
        cqm.add_constraint_from_iterable(terms.items(), sense, bound, f"c{number}")
    Path("model.lp").write_text(dimod.lp.dumps(cqm))
    lines = [f"{written(terms)} {sense.replace('==', '=')} {bound} ;\n" for terms, sense, bound in rules]
    Path("model.opb").write_text(f"min: {written(costs)} ;\n{''.join(lines)}")
    return annealed(model, f"solve model.{suffix}", lambda: sampler.sample_cqm(cqm, **READS))


def choices(size: int, seed: int) -> Job:
    """A ring of variables with four cases, and a random cost for each pair of neighbours' cases."""
    tables = np.random.default_rng(seed).integers(-9, 10, (size, 4, 4))
    dqm = dimod.DQM()
    for _ in range(size):
        dqm.add_variable(4)
    for variable, table in enumerate(tables):
        dqm.set_quadratic(variable, (variable + 1) % size, table.astype(float))
    Path("model.dqm").write_bytes(dqm.to_file().read())
    return annealed(lambda: dqm, "solve model.dqm", lambda: sampler.sample_dqm(dqm, **READS))


def random_triples(size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of three different variables."""
    steps = rng.integers(1, size // 2, (count, 3))
    steps[:, 0] = rng.integers(size, size=count)
    return steps.cumsum(axis=1) % size


def polynomial(size: int, seed: int) -> Job:
    rng = np.random.default_rng(seed)
    products = map(tuple, random_triples(size, 3 * size, rng).tolist())
    terms = dict(zip(products, rng.choice([-1, 1], 3 * size).tolist(), strict=True))
    spins = dimod.BinaryPolynomial(terms, "SPIN")
    return annealed(lambda: js.Polynomial(terms, "spin"), None, lambda: sampler.sample_poly(spins, **READS))


def clauses(size: int, seed: int) -> Job:
    rng = np.random.default_rng(seed)
    count = round(4.2 * size)
    literals = ((random_triples(size, count, rng) + 1) * rng.choice([-1, 1], (count, 3))).tolist()
    Path("model.cnf").write_text(as_text(js.MaxSat(literals)))
    return annealed(lambda: js.MaxSat(literals), "solve model.cnf", None)


def assignment(size: int, seed: int) -> Job:
    matrices = np.random.default_rng(seed).integers(0, 100, (2, size, size))
    np.savetxt("model.dat", np.vstack(matrices), "%d", header=str(size), comments="")
    return annealed(lambda: js.Assignment(*matrices), "qap model.dat", None)


def coloring(size: int, seed: int) -> Job:
    graph = js.generators.erdos_renyi(size, degree=min(12, size // 2), seed=seed)
    Path("graph.txt").write_text(as_text(graph))
    return annealed(lambda: js.Coloring(graph, 5), "color graph.txt --colors 5", None)


def written_glass(size: int, seed: int) -> Callable[[], js.Ising]:
    """Write a Sherrington-Kirkpatrick glass, and give a function that draws it again."""
    Path("glass.coo").write_text(as_text(glass(size, seed)))
    return lambda: glass(size, seed)


def comparison(replicas: int, seed: int) -> Job:
    for name, sweeps in ("quick", 2), ("slow", 4):
        js.anneal(glass(20, seed), replicas, sweeps).save(f"{name}.npz")
    return Job(
        lambda: shown(js.compare(js.load("quick.npz"), js.load("slow.npz"))), "compare quick.npz slow.npz"
    )


def exact_chain(size: int, seed: int) -> Job:
    problem = written_glass(size, seed)
    return Job(lambda: shown(js.exact(problem(), SWEEPS)), f"exact ising glass.coo --sweeps {SWEEPS}")


def precision(parts: int, seed: int) -> Job:
    """To one part in so many."""
    problem = written_glass(20, seed)
    return Job(
        lambda: shown(js.anneal(problem(), sweeps=10, precision=1 / parts)),
        f"ising glass.coo --sweeps 10 --precision {1 / parts}",
    )


def proof(size: int, seed: int) -> Job:
    problem = written_glass(size, seed)
    return Job(lambda: problem().prove(), f"ising glass.coo --prove {BRIEFLY}")


def generated(name: str) -> Callable[[int, int], Job]:
    def job(size: int, seed: int) -> Job:
        return Job(
            lambda: getattr(js.generators, name)(size, seed=seed),
            f"generate {name} --size {size} --seed {seed} --out instance.txt",
        )

    return job


def many(name: str) -> Callable[[int, int], Job]:
    def job(count: int, seed: int) -> Job:
        problems = (getattr(js.generators, name)(32, seed=seed + k) for k in range(count))
        return Job(
            lambda: shown(js.anneal_many(problems, 256, SWEEPS)),
            f"many random {name} --size 32 --instances {count} --replicas 256 --sweeps {SWEEPS}",
        )

    return job


def scaling(instances: int, seed: int) -> Job:
    return Job(
        lambda: shown(js.scaling(glass, [12, 16, 20], [3, 10, 30], instances, replicas=256, seed=seed)),
        f"scaling sherrington-kirkpatrick --sizes 12,16,20 --sweeps 3,10,30 --replicas 256 "
        f"--instances {instances}",
    )


def built_sweep(instances: int, seed: int) -> Job:
    vary = {"instance": range(seed, seed + instances), "sweeps": [10, 100]}
    listed = ",".join(map(str, vary["instance"]))
    return Job(
        lambda: shown(js.sweep(glass, vary, size=32)),
        f"sweep sherrington-kirkpatrick --vary instance={listed} --vary sweeps=10,100 --set size=32",
    )


def thermodynamics(side: int, seed: int) -> Job:
    Path("lattice.coo").write_text(as_text(lattice(side, couplings="bimodal", seed=seed)))
    return Job(
        lambda: shown(
            js.thermodynamics(
                lattice(side, couplings="bimodal", seed=seed), [1, 2, 3], replicas=2048, sweeps=10
            )
        ),
        "thermodynamics ising lattice.coo --temperatures 1,2,3 --replicas 2048 --sweeps 10",
    )


def recall(size: int, seed: int) -> Job:
    """As many patterns and cues as a twentieth of the neurons."""
    patterns = np.random.default_rng(seed).choice([-1, 1], (max(size // 20, 1), size))
    np.savetxt("patterns.txt", patterns, "%d")

    def recalled() -> None:
        memory = js.Memory(patterns)
        shown(memory.recall(memory.noisy(0.1)))

    return Job(recalled, "recall patterns.txt --noise 0.1")


def saved_run(replicas: int, seed: int) -> Job:
    """Every view of a finished run of 1,024 spins."""
    result = js.anneal(lattice(32, seed=seed), replicas, 3)
    result.save("run.npz")

    def viewed() -> None:
        result.save("copy.npz")
        copy = js.load("copy.npz")
        shown(copy)
        json.dumps(copy.to_dict())
        copy.to_pandas()

    return Job(viewed, "report run.npz --json")
