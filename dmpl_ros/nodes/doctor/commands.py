"""The doctor's checks of the way to the base, and of this package's own nodes. It may guess from names."""

from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticStatus

from dmpl_ros.installation import Finding
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.commands import listeners
from dmpl_ros.nodes.doctor.survey import CONTROLLER, Survey


def check_commands(survey: Survey) -> Iterator[Finding]:
    """See that a base listens, and how a person's commands would reach it."""
    node, topic, settings = survey.node, survey.topic("cmd_vel"), survey.command_settings
    bases = listeners(node, settings, topic)
    if not bases:
        advice = survey.alternatives("cmd_vel", topic, lambda name: listeners(node, settings, name))
        yield Finding("fault", "cmd_vel", f"Nobody listens to {topic}.{advice or ' Start the base.'}")
    for base in bases:
        level = "ok" if base.topic_type in topics.COMMAND_TYPES else "fault"
        advice = "" if level == "ok" else " Put a converter from Twist in front of it."
        yield Finding(level, "cmd_vel", f"{base.node_name} reads {topic} as {base.topic_type}.{advice}")
    yield from survey.mismatches("cmd_vel", topic, bases)
    yield from _check_teleop(survey, topic)


def check_nodes(survey: Survey) -> Iterator[Finding]:
    """See that the controller reports, and has a watchdog."""
    if not survey.is_running(CONTROLLER):
        yield Finding(
            "note", "nodes", f"No {CONTROLLER} runs in the namespace {survey.node.get_namespace()}."
        )
        return
    if not survey.is_running("watchdog_node"):
        yield Finding(
            "fault", "nodes", "Nothing stops the base if the controller is killed. Start watchdog_node."
        )
    if survey.report is None:
        yield Finding("fault", "nodes", f"{CONTROLLER} sends no diagnostics, so it may hang. Restart it.")
    else:
        level = "ok" if survey.report.level == DiagnosticStatus.OK else "fault"
        yield Finding(level, "nodes", f"{CONTROLLER}: {survey.report.message}")


def _check_teleop(survey: Survey, commands: str) -> Iterator[Finding]:
    node, multiplexed = survey.node, survey.settings.multiplexed_teleop
    teleop = node.resolve_topic_name(survey.named.get("cmd_vel_teleop", "cmd_vel_teleop"))
    others = [each.node_name for each in node.get_publishers_info_by_topic(commands)]
    for own in {CONTROLLER, "watchdog_node"}.intersection(others):
        others.remove(own)
    if others:
        yield Finding(
            "fault" if CONTROLLER in others else "note",
            "cmd_vel",
            f"{commands} is also published by {', '.join(others)}. Any command from there stops the robot,"
            f" even a zero. Remap a source that sends all the time to {teleop}.",
        )
    elif not any(map(node.count_publishers, filter(None, (teleop, multiplexed)))):
        yield Finding("note", "teleop", f"Nobody publishes {teleop}, so no person can take over.")
    for reader in node.get_subscriptions_info_by_topic(teleop):
        if "mux" in reader.node_name and not multiplexed:
            yield Finding(
                "note",
                "teleop",
                f"{reader.node_name} reads {teleop}, and may be a multiplexer. If so, set"
                f" multiplexed_teleop:={teleop}, or the controller passes those commands on as well.",
            )
