import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, UInt8MultiArray
from visualization_msgs.msg import MarkerArray

from dmpl_ros import Model, load_model
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.sandbox import Sandbox
from testbed.rig import RADIUS, save_model


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    path = save_model(tmp_path_factory.mktemp("model") / "loop.npz")
    with Sandbox() as sandbox:
        sandbox.start("reward_server", model=path)
        yield sandbox, path


def test_queries_get_the_models_own_reward_or_the_reason_why_not(served):
    sandbox, path = served
    model = load_model(path)
    answers = sandbox.listen(Float64MultiArray, topics.ANSWER)
    queries = sandbox.node.create_publisher(Float64MultiArray, topics.QUERY, 10)

    def ask(label, values, *rows):
        query = Float64MultiArray(data=np.ravel(values).tolist())
        query.layout.dim = [MultiArrayDimension(label=label), *rows]

        def answer():
            queries.publish(query)
            return next((each for each in answers if each.layout.dim[0].label == label), None)

        return sandbox.wait_for(answer, "an answer")

    rows = model.experience.centres[:5] + 0.01
    assert np.array(ask("mine", rows).data) == pytest.approx(model.log_reward(rows))
    on_route, reversed_, off_route = ask(
        "poses",
        [(0.5, 0.09, 0.33, 0.5, 0.33), (0.5, 0.09, 3.5, 0.5, 0.33), (0, 1, 0, 0.5, 0.33)],
        MultiArrayDimension(label="pose", size=5),
    ).data
    assert on_route > max(reversed_, off_route) + 10
    assert "x, y" in ask("short", [1.0, 2.0]).layout.dim[1].label
    assert "finite" in ask("nan", rows * np.nan).layout.dim[1].label


def test_the_map_is_high_on_the_route_and_empty_off_it(served):
    sandbox, _ = served
    maps = sandbox.listen(OccupancyGrid, topics.REWARD_MAP, topics.LATCHED_QOS)
    paths = sandbox.listen(MarkerArray, "dmpl/demonstrations", topics.LATCHED_QOS)
    grid = sandbox.wait_for(lambda: maps and paths and maps[-1], "the map")
    cells, corner = np.reshape(grid.data, (grid.info.height, grid.info.width)), grid.info.origin.position

    def cell(x, y):
        return cells[int((y - corner.y) / grid.info.resolution), int((x - corner.x) / grid.info.resolution)]

    assert min(cell(point.x, point.y) for point in paths[-1].markers[1].points) > 60
    assert cell(0.0, RADIUS) == 0
    assert grid.header.frame_id == "odom"


def test_reload_and_revert_keep_every_model(served, tmp_path):
    sandbox, first = served
    models = sandbox.listen(UInt8MultiArray, topics.MODEL, topics.LATCHED_QOS)

    def serves(frame):
        sandbox.wait_for(lambda: models and Model.from_bytes(bytes(models[-1].data)).frame == frame, frame)

    def switch_to(path):
        request = SetParameters.Request(parameters=[Parameter("model", value=str(path)).to_parameter_msg()])
        return sandbox.call("reward_server_node/set_parameters", request, SetParameters).results[0]

    serves("odom")
    assert "cannot be read" in switch_to(tmp_path / "missing.npz").reason
    path = save_model(tmp_path / "other.npz", frame="a")
    assert switch_to(path).successful
    serves("a")
    assert not sandbox.call("reward_server_node/revert").success
    assert "no new correction" in sandbox.call("reward_server_node/refit").message
    save_model(path, frame="b")
    assert sandbox.call("reward_server_node/reload").success
    serves("b")
    assert sandbox.call("reward_server_node/revert").success
    serves("a")
    assert [load_model(each).frame for each in (path, tmp_path / "other.kept-2.npz")] == ["a", "b"]
    assert switch_to(first).successful


def test_a_missing_file_ends_the_server_with_its_name(sandbox, tmp_path):
    server = sandbox.start("reward_server", model=tmp_path / "nothing.npz")
    assert server.wait(120) == 2
    assert "nothing.npz: cannot be read" in sandbox.output(server)
