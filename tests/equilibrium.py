"""Independent truth about equilibrium: enumeration, transfer matrices and Kaufman. Nothing calls jaxspin."""

import itertools
from fractions import Fraction

import numpy as np
import truth
from scipy import special


def qubo_levels(terms, size):
    """The exact lowest energy of some QUBO terms, and each state's excess in `truth.all_states` order."""
    bits = truth.all_states(size) > 0
    energies = sum((bits[:, i] & bits[:, j]).astype(object) * Fraction(q) for (i, j), q in terms.items())
    return min(energies), (energies - min(energies)).astype(float)


def independent_set(penalty, size=10, seed=0):
    """Rewards below 1, and a penalty for a third of the pairs."""
    rng = np.random.default_rng(seed)
    pairs = itertools.combinations(range(size), 2)
    return {(i, i): -rng.random() for i in range(size)} | {p: penalty for p in pairs if rng.random() < 1 / 3}


def one_hot(penalty, seed=0):
    """Exactly one of each three variables, in three groups, with costs below 1 between the groups."""
    rng = np.random.default_rng(seed)
    pairs = itertools.combinations(range(9), 2)
    costs = {(i, j): 2 * penalty if i // 3 == j // 3 else rng.random() for i, j in pairs}
    return costs | {(i, i): -penalty for i in range(9)}


def chain_means(couplings, biases, temperature):
    """Each mean spin of an open chain with E = -Σ couplings s s' - Σ biases s, by transfer matrices."""

    def fields_from_the_left(couplings, biases):
        fields = [0.0]
        for coupling, bias in zip(couplings, biases, strict=False):
            field = fields[-1] + bias
            aligned = np.logaddexp(field + coupling, -field - coupling)
            fields.append((aligned - np.logaddexp(field - coupling, coupling - field)) / 2)
        return np.array(fields)

    couplings = np.asarray(couplings) / temperature
    biases = np.asarray(biases) / temperature
    right = fields_from_the_left(couplings[::-1], biases[::-1])[::-1]
    return np.tanh(fields_from_the_left(couplings, biases) + biases + right)


def enumerated(lowest, excess, temperature):
    """Every column of a table of thermodynamics, from the energies of all states."""
    size = len(excess).bit_length() - 1
    reduced = excess / temperature
    chances = special.softmax(-reduced)
    m = truth.all_states(size).mean(axis=1)
    log_z = special.logsumexp(-reduced) - float(lowest) / temperature
    return {
        "log_z": log_z,
        "free_energy": -temperature * log_z,
        "energy": float(lowest) + chances @ excess,
        "entropy": special.logsumexp(-reduced) + chances @ reduced,
        "specific_heat": chances @ (reduced - chances @ reduced) ** 2 / size,
        "magnetisation": chances @ abs(m),
        "signed_magnetisation": chances @ m,
        "susceptibility": size * (chances @ (abs(m) - chances @ abs(m)) ** 2) / temperature,
        "binder": 1 - chances @ m**4 / (3 * (chances @ m**2) ** 2),
    }


def overlap_chances(excess, temperature):
    """The chance that two independent states agree in 0, 1, ... spins."""
    chances = special.softmax(-excess / temperature)
    numbers = np.arange(len(chances))
    differing = np.bitwise_count(numbers[:, None] ^ numbers)
    return np.bincount(differing.ravel(), np.outer(chances, chances).ravel())[::-1]


def kaufman_log_z(side, temperature):
    """ln Z of the ferromagnet on a side x side torus (Kaufman, 1949)."""
    k = 1 / temperature
    gammas = np.arccosh(np.cosh(2 * k) / np.tanh(2 * k) - np.cos(np.pi * np.arange(1, 2 * side) / side))
    halves = side / 2 * np.array([2 * k + np.log(np.tanh(k)), *gammas])
    logs = []
    weights = []
    for half in halves[::2], halves[1::2]:
        logs.append(np.logaddexp(half, -half).sum())
        weights.append(1 + np.tanh(half).prod())  # the product of sinh is that of cosh times that of tanh
    return side**2 / 2 * np.log(2 * np.sinh(2 * k)) - np.log(2) + special.logsumexp(logs, b=weights)


def kaufman(side, temperature):
    """ln Z, the energy, the entropy and the specific heat of that torus, by finite differences."""
    step = 1e-4
    below, log_z, above = (kaufman_log_z(side, 1 / (1 / temperature + k * step)) for k in (-1, 0, 1))
    energy = (below - above) / (2 * step)
    heat = (below - 2 * log_z + above) / (step * temperature * side) ** 2
    return {"log_z": log_z, "energy": energy, "entropy": log_z + energy / temperature, "specific_heat": heat}
