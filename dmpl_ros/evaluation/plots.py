"""The demo's picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.evaluation import drawing
from dmpl_ros.evaluation.drawing import LEARNER, TEACHER, draw_drives, from_above
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import reward_map
from dmpl_ros.sim.demo_site import DemoSite


def save_route_picture(
    path: Path, site: DemoSite, taught: Demonstration, model: Model, run: Demonstration
) -> None:
    """Draw the true lesson, what the model keeps of it, and the next day's true run, side by side."""
    figure = Figure(figsize=(13, 3.5), layout="constrained")
    titles = (
        "Taught once, by a scripted joystick",
        "The model: taught scans and reward",
        "Restarted elsewhere, with a box moved",
    )
    lesson, kept, repeat = map(from_above, figure.subplots(1, 3), titles)
    for axes, world, spot in (
        (lesson, site.first_day, site.boxes[0]),
        (repeat, site.next_day, site.boxes[1]),
    ):
        drawing.draw_world(axes, world)
        draw_drives(axes, [taught], TEACHER, "taught")
        axes.annotate("box", spot, (0, 10), textcoords="offset points", ha="center", fontsize="small")
    draw_drives(repeat, [run], LEARNER, "driven alone")
    repeat.legend(loc="upper left", fontsize="small", framealpha=1)

    # The model's frame is that of odometry, which began at zero. It is drawn to lie as the building does.
    x, y, yaw = site.first_day.start
    drawing.draw_reward(kept, reward_map(model, resolution=0.02))
    drawing.draw_taught_walls(kept, model)
    for drawn in (*kept.images, *kept.lines):
        drawn.set_transform(Affine2D().rotate(yaw).translate(x, y) + kept.transData)
    right, top = site.first_day.walls[0:4, :2].max(axis=0)
    for axes in (lesson, kept, repeat):
        axes.set(adjustable="box", xlim=(-0.2, right + 0.2), ylim=(-0.2, top + 0.2))
        axes.set_axis_off()
    path.write_bytes(drawing.png(figure))
