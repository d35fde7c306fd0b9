import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evo.operators.panel import PanelSpace


@given(st.integers(0, 10_000), st.integers(2, 6), st.sampled_from([(), (3,), (0, 9)]))
def test_every_operator_keeps_a_panel_within_its_limits(seed, most, required):
    rng = np.random.default_rng(seed)
    costs = rng.uniform(0.5, 2, 10)
    space = PanelSpace(np.linspace(0.1, 1, 10).tolist(), costs.tolist(), most, 4.5, required)
    mother, father = space.sample(rng), space.sample(rng)
    for _ in range(20):
        mother, father = space.mutate(father, rng), space.cross(mother, father, rng)
        for panel in (mother, father):
            assert list(panel) == sorted(set(panel))
            assert 1 <= len(panel) <= most
            assert set(required) <= set(panel)
            assert costs[list(panel)].sum() <= 4.5
