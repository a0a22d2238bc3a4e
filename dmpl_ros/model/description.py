"""A model in sentences, for `dmpl inspect`."""

import math
from collections.abc import Iterator

from dmpl_ros.lidar import each_view
from dmpl_ros.model.model import Model
from dmpl_ros.model.summary import driving_facts
from dmpl_ros.recordings.problems import counted


def model_sentences(model: Model) -> Iterator[str]:
    """Say what the model learned and from what, its limits, how it finds its position, and its places."""
    about, network = model.describe(), model.features.network
    taken_over = f", of which {about['corrections']} came from a takeover" * bool(about["corrections"])
    yield (
        f"This {about['features']} model was fitted on {about['created'][:10]}. It learned from"
        f" {about['duration_s']:.0f} s and {about['path_length_m']:.1f} m of driving in"
        f" {counted(about['episodes'], 'episode')}{taken_over}:"
    )
    yield from (f"  {each['source']} ({each['path_length_m']:.1f} m)" for each in about["sources"])
    if network and len(network.branches) > 1:
        yield f"Its routes form a network of {len(network.branches)} branches."
    yield f"Its reward is a {about['reward'].upper()} on {counted(about['centres'], 'centre')}."
    yield ""
    yield from driving_facts(model)
    for name, (x, y, yaw), _, _, wait in network.places if network else ():
        waits = "until it is told to go on" if math.isinf(wait) else f"for {wait:g} s"
        place = f"  {name} is at ({x:.2f}, {y:.2f}), facing {math.degrees(yaw):.0f} degrees."
        yield place + f" The robot waits there {waits}." * bool(wait)
    yield from _limit_sentences(model)
    if model.lidar and model.lidar.view:
        sweeps = [f"{math.degrees(each.width):.0f}" for each in each_view(model.lidar.view)]
        yield f"It was taught with {counted(len(sweeps), 'lidar')}, sweeping {' and '.join(sweeps)} degrees."
    if not model.features.uses_frame:
        yield "It steers by what it senses around it, so it needs no position on a route."
    if about["problems"]:
        yield from ("", "These were found when its recordings were read:")
        yield from (f"  {each}" for each in about["problems"])


def _limit_sentences(model: Model) -> Iterator[str]:
    limits, (gains, lag, _) = model.limits, model.response
    ways = {
        "forwards": limits.max_speed,
        "backwards": -limits.min_speed,
        "sideways": limits.max_sideways_speed,
    }
    speeds = ", ".join(f"{speed:.2f} m/s {way}" for way, speed in ways.items() if speed > 0) or "0 m/s"
    yield f"It drives at up to {speeds}, and turns at up to {limits.max_turn_rate:.2f} rad/s."
    if limits.max_steering_angle:
        yield f"It steers by up to {math.degrees(limits.max_steering_angle):.0f} degrees."
    yield (
        f"It changes speed by up to {limits.max_acceleration:.2f} m/s^2, and counts on braking at"
        f" {limits.braking:.2f} m/s^2."
    )
    if lag is not None:
        yield (
            f"The base reached {gains[0]:.0%} of the speed and {gains[2]:.0%} of the turn rate asked for,"
            f" {lag:.2f} s late."
        )
