import pytest

from dmpl_ros import fit
from dmpl_ros.sim.lessons import teach_route


@pytest.fixture(scope="session")
def model():
    return fit(teach_route(((8.0, 0.0),)))
