"""Gazebo's SDF worlds as the plans that the planar simulator uses, and the other way round."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from dmpl_ros.geometry import Pose, as_pose
from dmpl_ros.sim.buildings import box
from dmpl_ros.sim.world import World

ROOT = Path(__file__).parents[1]
WALL_HEIGHT, WALL_THICKNESS = 2.0, 0.004
# gazebo_stepper.py sets the pace, and takes two of these steps at a time.
_PHYSICS = {"max_step_size": "0.025", "real_time_factor": "0"}
# A wheel that only just touches the floor can fall 6 mm into it in the first step, and is then too small.
_SUNK = 0.0002


class Box(NamedTuple):
    """A square box that is put down in a world."""

    x: float
    y: float
    side: float
    height: float


def plan_of(name: str) -> World:
    """Read the obstacles and the finish line out of one of the package's worlds."""
    tree, walls, posts = _shipped(name), [], []
    for link in tree.iterfind("world/model[@name='obstacles']/link"):
        x, y, yaw = _pose_of(link)
        if size := link.findtext("collision/geometry/box/size"):
            length, width, _ = map(float, size.split())
            walls.append(box(x, y, length, width, yaw))
        else:
            posts.append((x, y, float(link.findtext("collision/geometry/cylinder/radius", ""))))
    (finish,) = tree.iterfind("world/frame[@name='finish']")
    return World(np.vstack(walls), np.array(posts), finish=_pose_of(finish))


def write_world(path: Path, world: str | World, start: Pose, boxes: Sequence[Box] = ()) -> Path:
    """Write one of the package's worlds, or a plan, with the robot at `start` for the stepper to run."""
    tree = _shipped(world if isinstance(world, str) else "workshop")
    (obstacles,) = tree.iterfind("world/model[@name='obstacles']")
    shapes = [_block((each.x, each.y, 0.0), each.side, each.side, each.height) for each in boxes]
    if isinstance(world, World):
        obstacles[:] = obstacles.findall("static")
        shapes += [_wall(*each) for each in world.walls] + [_post(*each) for each in world.posts]
    parts = "".join(
        f'<{kind} name="{kind}_{number}">{shape}</{kind}>'
        for number, shape in enumerate(shapes)
        for kind in ("collision", "visual")
    )
    obstacles.append(ElementTree.fromstring(f'<link name="added">{parts}</link>'))
    (robot,) = tree.iterfind("world/include")
    robot.append(ElementTree.fromstring(_pose(start, -_SUNK)))
    for name, value in _PHYSICS.items():
        (setting,) = tree.iterfind(f"world/physics/{name}")
        setting.text = value
    tree.write(path)
    return path


def _shipped(name: str) -> "ElementTree.ElementTree[ElementTree.Element]":
    return ElementTree.parse(ROOT / "worlds" / f"{name}.sdf")


def _pose_of(element: ElementTree.Element) -> Pose:
    return as_pose(np.array(element.findtext("pose", "").split(), float)[[0, 1, 5]])


def _pose(pose: Pose, z: float) -> str:
    return f"<pose>{pose[0]} {pose[1]} {z} 0 0 {pose[2]}</pose>"


def _block(pose: Pose, length: float, width: float, height: float) -> str:
    return f"{_pose(pose, height / 2)}<geometry><box><size>{length} {width} {height}</size></box></geometry>"


def _wall(x0: float, y0: float, x1: float, y1: float) -> str:
    middle = (x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0)
    return _block(middle, math.hypot(x1 - x0, y1 - y0), WALL_THICKNESS, WALL_HEIGHT)


def _post(x: float, y: float, radius: float) -> str:
    cylinder = f"<cylinder><radius>{radius}</radius><length>{WALL_HEIGHT}</length></cylinder>"
    return f"{_pose((x, y, 0.0), WALL_HEIGHT / 2)}<geometry>{cylinder}</geometry>"
