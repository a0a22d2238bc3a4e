import shutil
from importlib.util import find_spec

import pytest

from testbed.gazebo_routes import ROUTE_TOLERANCE, repeat_route


@pytest.mark.skipif(
    not (shutil.which("gz") and find_spec("gz")), reason="needs Gazebo: run `make gazebo-test`"
)
def test_a_route_taught_in_gazebo_is_repeated_by_ground_truth(tmp_path):
    _, ((run, match),) = repeat_route(tmp_path, runs=1)
    assert run.succeeded
    assert match.max_error <= ROUTE_TOLERANCE
    assert match.missed <= 0.3
