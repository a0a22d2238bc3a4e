"""Nav2's `navigate_to_pose` and `follow_path` actions and its `speed_limit` topic. It needs `nav2_msgs`."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import FollowPath, NavigateToPose
from nav2_msgs.msg import SpeedLimit
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future

from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.nodes.errands import Errands
from dmpl_ros.nodes.subscriptions import polled_subscription, take
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.errands import Errand, Outcome
from dmpl_ros.supervision.supervisor import Supervisor


class _Goal(NamedTuple):
    handle: Any
    ended: Future
    began: float


class Nav2Interface:
    """An action's rejection cannot say why, so every goal is accepted and a refused one is then aborted.

    Args:
        catch_up: Takes in the node's waiting messages, and gives the present instant.
    """

    def __init__(
        self, node: DmplNode, supervisor: Supervisor, errands: Errands, catch_up: Callable[[], Instant]
    ) -> None:
        self._node, self._supervisor, self._errands, self._catch_up = node, supervisor, errands, catch_up
        self._goals: dict[Errand, _Goal] = {}
        errands.listeners.append(self._finish)
        self._limits = polled_subscription(node, SpeedLimit, "speed_limit", 1)
        for kind, name in ((NavigateToPose, "navigate_to_pose"), (FollowPath, "follow_path")):
            ActionServer(
                node,
                kind,
                name,
                partial(self._execute, kind),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                callback_group=ReentrantCallbackGroup(),
            )

    def poll(self) -> None:
        """Act on cancellations and speed limits."""
        for errand, goal in list(self._goals.items()):
            if goal.handle.is_cancel_requested:
                self._errands.dispatcher.cancel(errand)
        for limit, _, _ in take(self._limits):
            self._supervisor.pilot.limit_speed(limit.speed_limit, in_percent=limit.percentage)

    def publish_feedback(self) -> None:
        """Tell each goal's client how far there is to go."""
        odometry = self._supervisor.pilot.senses.odometry
        speed = math.hypot(*self._supervisor.sent[:2])
        for errand, goal in self._goals.items():
            if errand.remaining is None or odometry.pose is None:
                continue
            if isinstance(goal.handle.request, FollowPath.Goal):
                feedback = FollowPath.Feedback(distance_to_goal=float(errand.remaining), speed=speed)
            else:
                feedback = NavigateToPose.Feedback(
                    current_pose=PoseStamped(
                        header=self._node.header(odometry.frame), pose=pose_message(odometry.pose)
                    ),
                    navigation_time=Duration(seconds=max(self._node.now() - goal.began, 0.0)).to_msg(),
                    estimated_time_remaining=Duration(
                        seconds=errand.remaining / speed if speed > 0.01 else 0
                    ).to_msg(),
                    distance_remaining=float(errand.remaining),
                )
            goal.handle.publish_feedback(feedback)

    async def _execute(self, kind: Any, handle: Any) -> Any:
        now, request = self._catch_up(), handle.request
        errand = (
            self._errands.follow(request.path, now)
            if kind is FollowPath
            else self._errands.go_to_pose(request.pose, now)
        )
        if errand.outcome is Outcome.UNDER_WAY:
            goal = self._goals[errand] = _Goal(handle, Future(executor=self._node.executor), now.ros)
            await goal.ended
        result = kind.Result()
        if errand.outcome is Outcome.ARRIVED:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            with suppress(AttributeError):  # Humble's results have neither field.
                result.error_code = getattr(kind.Result, "UNKNOWN", FollowPath.Result.UNKNOWN)
                result.error_msg = errand.reason
            handle.abort()
        return result

    def _finish(self, errand: Errand) -> None:
        if goal := self._goals.pop(errand, None):
            goal.ended.set_result(None)
