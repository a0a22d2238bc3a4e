"""The doctor's checks of the odometry, the lidars, the clocks and the mounts."""

import math
from collections.abc import Iterator

from dmpl_ros.installation import Finding
from dmpl_ros.nodes.doctor.survey import CONTROLLER, Survey
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.sweeps import is_dead
from dmpl_ros.supervision.inputs import clock_mismatch
from dmpl_ros.supervision.lidars import unknown_mount


def check_sensors(survey: Survey) -> Iterator[Finding]:
    """See that each sensor arrives, often enough and with something in it."""
    survey.refresh()
    node = survey.node
    for role, topic in survey.sensors():
        receivers = [
            each for each in node.get_subscriptions_info_by_topic(topic) if each.node_name != node.get_name()
        ]
        yield from survey.mismatches(role, topic, receivers)
        yield _judge(survey, role, topic) if topic in survey.latest else _explain_silence(survey, role, topic)


def check_clocks(survey: Survey) -> Iterator[Finding]:
    """See that simulated time runs if it is used, and that the sensors' stamps agree with the clock."""
    clock, ticking = survey.node.resolve_topic_name("/clock"), len(set(survey.clock)) > 1
    running = survey.is_running(CONTROLLER)
    simulated = any(name == clock for name, _ in survey.controller_topics()) if running else ticking
    if simulated and not ticking:
        yield Finding(
            "fault", "clock", f"{clock} does not advance. Unpause the simulator, or set use_sim_time:=false."
        )
        return
    if simulated and not running:
        yield Finding("note", "clock", f"{clock} is running, so launch with use_sim_time:=true.")
    for role, topic in survey.sensors():
        if (
            topic in survey.latest
            and survey.settings.trust_stamps
            and (stamp := messages.stamp(survey.latest[topic]))
        ):
            arrival = survey.arrivals[topic][-1]
            lag = (arrival.simulated if simulated else arrival.wall) - stamp
            if abs(lag) > survey.settings.max_delay:
                yield Finding("fault", "clock", clock_mismatch("odometry" if role == "odom" else "scan", lag))


def check_mounts(survey: Survey) -> Iterator[Finding]:
    """See that the transforms place each lidar on the base."""
    (_, odometry), *lidars = survey.sensors()
    base = getattr(survey.latest.get(odometry), "child_frame_id", "") or survey.settings.base_frame
    for _, topic in lidars[bool(survey.settings.lidar_mount) :]:
        if topic not in survey.latest:
            continue
        frame = survey.latest[topic].header.frame_id
        if mount := survey.transforms.mount(base, frame):
            yield Finding(
                "ok", "mount", f"{frame} is at {[round(each, 3) + 0.0 for each in mount]} on {base}."
            )
        else:
            blind = (
                ""
                if survey.transform_feed.is_available
                else " Transforms need tf2_msgs, which is not installed."
            )
            yield Finding("fault", "mount", unknown_mount(base, frame) + blind)


def _explain_silence(survey: Survey, role: str, topic: str) -> Finding:
    settings, subscription = survey.settings, survey.subscriptions[topic]
    frames = settings.odom_frame, settings.base_frame
    if role == "odom" and survey.transforms.latest(*frames) not in (None, math.inf):
        return Finding("ok", role, f"Odometry arrives on /tf, as the pose of {frames[1]} in {frames[0]}.")
    optional = role == "scan" and not (settings.require_scan or settings.other_scans or subscription.offered)
    advice = (
        survey.alternatives(role, topic, survey.node.count_publishers)
        or " Start its driver, and check ROS_DOMAIN_ID."
    )
    cost = " Without a scan, nothing checks for obstacles." if optional else ""
    return Finding("note" if optional else "fault", role, f"{subscription.why_silent()}.{advice}{cost}")


def _judge(survey: Survey, role: str, topic: str) -> Finding:
    message, arrivals, timeout = (
        survey.latest[topic],
        survey.arrivals[topic],
        getattr(survey.settings, f"{role}_timeout"),
    )
    times = [each.wall if math.isnan(arrivals[0].simulated) else each.simulated for each in arrivals]
    period = (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else math.inf
    if role == "scan" and is_dead(message):
        return Finding("fault", role, f"{topic} holds no measurement. Check the lidar's power and window.")
    if role == "odom" and not math.isfinite(sum(messages.pose(message))):
        return Finding(
            "fault", role, f"The pose on {topic} is not finite, or has no rotation. Check its driver."
        )
    if period > timeout:
        return Finding("fault", role, f"{topic} comes less often than every {timeout:g} s. Raise its rate.")
    return Finding("ok", role, f"{topic} arrives at {1 / period:.0f} Hz." if period else f"{topic} arrives.")
