"""`dmpl demo`: teach, fit and drive, with no robot."""

from argparse import ArgumentParser, Namespace
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from dmpl_ros.errors import DmplError

_MOST_MEAN_ERROR = 0.05
_MOST_END_ERROR = 0.1
_UNSEEN_WORLD = 100

_say = partial(print, flush=True)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments."""
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--ros", action="store_true", help="Go through the real ROS 2 nodes, isolated from any robot."
    )
    kind.add_argument(
        "--lidar", action="store_true", help="Teach a style, not a route, and animate a drive in a new place."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="Where to leave the model, picture and report (default: a new out/demo_N).",
    )


def run(arguments: Namespace) -> int:
    """Run the demo. The exit status is 1 if the robot did not drive as taught."""
    if arguments.ros and not find_spec("rclpy"):
        raise DmplError('--ros needs rclpy: source your ROS 2 installation, or use pip install ".[ros]"')
    folder = arguments.output or next(path for n in count(1) if not (path := Path(f"out/demo_{n}")).exists())
    folder.mkdir(parents=True, exist_ok=True)
    from dmpl_ros import load_model
    from dmpl_ros.evaluation.report import write_report

    succeeded = _style(folder) if arguments.lidar else _route(folder, arguments.ros)
    name, picture = ("style.npz", "demo.gif") if arguments.lidar else ("route.npz", "demo.png")
    write_report(load_model(folder / name), folder / "report.html", name, runs=5)
    _say(f"Wrote {name}, {picture} and report.html in {folder}")
    return 0 if succeeded else 1


def _route(folder: Path, on_nodes: bool) -> bool:
    from dmpl_ros import Controller, fit
    from dmpl_ros.evaluation.metrics import match_route
    from dmpl_ros.evaluation.plots import save_route_picture
    from dmpl_ros.settings.simulation import RobotSettings
    from dmpl_ros.sim.demo_site import demo_site
    from dmpl_ros.sim.episodes import drive
    from dmpl_ros.sim.lessons import teach_path
    from dmpl_ros.sim.robot import SimulatedRobot

    site, robot = demo_site(), RobotSettings(odometry_from_zero=True)
    if on_nodes:
        from dmpl_ros.nodes.demo import teach_and_repeat

        taught, model, repeat = teach_and_repeat(folder, _say)
    else:
        _say("Teaching: a scripted joystick drives through a building once. The first run also compiles.")
        lesson = teach_path(site.first_day, site.path, robot)
        taught, model = lesson.drive, fit(lesson.recording)
        model.save(folder / "route.npz")
        _say("Driving: a box has moved, and the robot restarts elsewhere. Its scans find the route.")
        repeat = drive(Controller(model), SimulatedRobot(site.next_day.start, site.next_day, robot, seed=1))

    match = match_route(repeat.drive, [taught], taught.pose)
    _say(
        f"\n  status         {repeat.status}\n"
        f"  path           {repeat.drive.path_length:.1f} m of the {taught.path_length:.1f} m taught\n"
        f"  off the path   {match.mean_error:.3f} m on average, by true position\n"
        f"  from the end   {match.end_error:.3f} m\n"
    )
    save_route_picture(folder / "demo.png", site, taught, model, repeat.drive)
    return repeat.succeeded and match.mean_error <= _MOST_MEAN_ERROR and match.end_error <= _MOST_END_ERROR


def _style(folder: Path) -> bool:
    from dmpl_ros import Controller, Decision, Observation, fit
    from dmpl_ros.evaluation.animation import save_animation
    from dmpl_ros.sim.episodes import drive
    from dmpl_ros.sim.lessons import crossing_time, teach_style
    from dmpl_ros.sim.robot import SimulatedRobot
    from dmpl_ros.sim.worlds import make_world

    _say("Teaching: a scripted joystick crosses six cluttered corridors. The first run also compiles.")
    model = fit(teach_style("clutter"), "lidar")
    model.save(folder / "style.npz")
    _say("Driving: the controller crosses one that it has not seen.")
    world = make_world("clutter", _UNSEEN_WORLD)
    steps: list[tuple[Observation, Decision]] = []
    robot = SimulatedRobot(world.start, world)
    crossing = drive(Controller(model), robot, crossing_time(world), watch=lambda *step: steps.append(step))
    _say(
        f"\n  crossed        {'yes' if crossing.succeeded else 'no'}\n"
        f"  path           {crossing.drive.path_length:.1f} m in {crossing.drive.duration:.0f} s\n"
    )
    title = "Taught by six scripted drives, in a corridor that it has not seen (simulated, 4x speed)"
    save_animation(folder / "demo.gif", world, steps, title)
    return crossing.succeeded
