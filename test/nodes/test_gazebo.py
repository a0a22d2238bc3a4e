import shutil
from importlib.util import find_spec

import numpy as np
import pytest

from dmpl_ros.geometry import transform_points
from testbed.gazebo_routes import ROUTE_TOLERANCE, Lesson, StickDriver, in_the_workshop, repeat, teach
from testbed.gazebo_worlds import plan_of

pytestmark = pytest.mark.skipif(
    not (shutil.which("gz") and find_spec("gz")), reason="needs Gazebo: run `make gazebo-test`"
)


def test_a_route_is_repeated_after_a_restart_although_the_wheel_sizes_are_wrong(tmp_path):
    taught = teach(in_the_workshop(), tmp_path)
    assert taught.drift > 3 * ROUTE_TOLERANCE
    run, match = repeat(taught, seed=1)
    assert run.succeeded
    assert max(match.max_error, match.end_error) <= ROUTE_TOLERANCE
    assert match.missed <= 0.3


@pytest.mark.parametrize(("robot", "base"), [("mecanum", "omni"), ("lidar_3d", "differential")])
def test_the_other_robots_are_fitted_as_they_move_and_see(tmp_path, robot, base):
    taught = teach(Lesson("workshop", robot, lambda: StickDriver([(0.4, -0.3, 0.1, 2.5)])), tmp_path)
    assert taught.model.motion.name == base
    keyframes, plan = taught.model.keyframes, plan_of("workshop")
    seen = transform_points(keyframes.poses[0], keyframes.points(0))
    assert len(seen) > 100
    assert np.quantile([abs(plan.clearance(x, y)) for x, y in seen], 0.95) < 0.05
