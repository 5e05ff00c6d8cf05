"""Whatever the graph and the costs, a layout holds each coupling once, and keeps the visiting order."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import jaxspin as js
from jaxspin.engines import Dynamics
from jaxspin.engines.jax.layout import BlockCosts, Layout
from jaxspin.engines.rows import Rows

COSTS = st.builds(
    BlockCosts,
    launch=st.sampled_from([0, 20, 10_000]),
    row=st.just(10),
    tallest=st.sampled_from([1, 7, 1000]),
    separate_levels=st.sampled_from([0, 16]),
    widest=st.sampled_from([3, 72]),
    double_buffered=st.booleans(),
    layered=st.booleans(),
)


def laid_out(network, sites, costs):
    dynamics = Dynamics(network.fixed, np.array(sites, np.uint32), np.float32(0))
    return Layout.of(dynamics, Rows.of(network.fixed.couplings, np.int64), costs)


def entries(layout):
    """(the first row of the block, rows, neighbours, weights) for each block and each chunk."""
    for section in layout.sections:
        more, height = section.overflow, section.neighbours.shape[2]
        for block, first in enumerate(section.firsts):
            yield first, first + np.arange(height), section.neighbours[block], section.weights[block]
            if more:
                for k in (
                    [block] if more.first_chunks is None else range(*more.first_chunks[block : block + 2])
                ):
                    owners = np.arange(height) if more.owners is None else more.owners[k]
                    assert owners.max() < more.hubs.value
                    yield first, first + owners, more.neighbours[k], more.weights[k]


@given(st.integers(0, 2**32), st.integers(1, 120), st.sampled_from([0, 0.02, 0.3]), st.integers(0, 3), COSTS)
def test_a_layout_is_its_network(seed, size, density, hubs, costs):
    rng = np.random.default_rng(seed)
    chosen = rng.random((size, size)) < density
    chosen[rng.integers(0, size, hubs)] = True
    upper = np.triu((chosen | chosen.T) * rng.integers(1, 9, (size, size)), 1)
    network, sites = js.Network(upper + upper.T), rng.permutation(size)[: rng.integers(1, size + 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jaxspin.engines.jax.layout.PADDING", seed % 2 * 1000)
        layout = laid_out(network, sites, costs)

    rows, count = layout.order.rows[:size], len(layout.order.sites)
    matrix, first_rows = np.zeros((count, count), int), np.zeros(count, int)
    for first, own, neighbours, weights in entries(layout):
        np.add.at(matrix, (own, neighbours), weights)
        assert ((neighbours == own) == (weights == 0)).all()
        first_rows[own] = first
    couplings = network.fixed.couplings.toarray()[sites]
    np.testing.assert_array_equal(matrix[rows[sites]][:, rows], couplings)
    assert np.abs(matrix).sum() == np.abs(couplings).sum()
    np.testing.assert_array_equal(layout.positions[rows[sites]], range(len(sites)))
    earlier, later = np.nonzero(np.triu(couplings[:, sites]))
    assert (first_rows[rows[sites[earlier]]] < first_rows[rows[sites[later]]]).all()


@pytest.mark.parametrize(
    "costs", [BlockCosts(10_000, 120, separate_levels=16), BlockCosts(20, 8, 256, layered=True)]
)
@pytest.mark.parametrize(
    "graph", [nx.wheel_graph, nx.star_graph, lambda n: nx.barabasi_albert_graph(n, 2, 1)]
)
def test_hubs_do_not_blow_up_the_tables(graph, costs):
    network = js.Network(sparse.csr_array(nx.to_scipy_sparse_array(graph(20_000))))
    layout = laid_out(network, range(network.size), costs)
    assert sum(weights.size for *_, weights in entries(layout)) < 20 * network.fixed.couplings.nnz
