import numpy as np

from graph import Graph
from harness import run


def test_the_slopes_of_training_are_uniform():
    graph = Graph(0)
    x = graph.tensor([200, 100], "float32", levels=0)
    graph.op("rrelu", {"X": x}, ["Out", "Noise"], lower=0.25, upper=0.75)
    fetches = [variable.name for variable in graph.outputs]
    got, values = run(graph.save(fetches, "model.pdmodel"), graph.feeds), graph.feeds[x.name]
    out, noise = (got[name] for name in fetches)
    np.testing.assert_array_equal(out, values * noise)
    np.testing.assert_array_equal(noise[values >= 0], 1)
    np.testing.assert_allclose(
        np.quantile(noise[values < 0], np.linspace(0, 1, 5)), np.linspace(0.25, 0.75, 5), atol=0.015
    )
