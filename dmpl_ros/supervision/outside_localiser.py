"""What another node, such as AMCL or slam_toolbox, says about where the odometry's frame lies."""

import math
from typing import Any, NamedTuple

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.geometry import Pose, as_pose
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.localiser import odometry_origin
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.odometry import Odometry

# A localiser publishes its pose only after the robot has moved, so silence counts only over some distance.
_UNCORRECTED_DISTANCE = 1.0


class Fix(NamedTuple):
    """One report of a localiser.

    Attributes:
        correction: The pose of the odometry's frame in `frame`.
        odometry: Where odometry put the robot when the report was made.
        heard: When it arrived, in ROS time.
        exact: False for a pose that is older than the odometry at hand, as AMCL's latched one can be. The
            robot may have moved by up to 0.25 m and 0.2 rad since then without a newer one.
    """

    frame: str
    correction: Pose
    odometry: Pose
    heard: float
    exact: bool = True


class OutsideLocaliser:
    """Reads `map` to `odom` from `/tf`, which is always up to date, or else the `pose` topic.

    Attributes:
        has_publisher: Whether any node offers the `pose` topic, even if it has sent nothing yet.
    """

    def __init__(self, settings: SupervisorSettings, odometry: Odometry, transforms: TransformTree) -> None:
        self._settings, self._odometry, self._transforms = settings, odometry, transforms
        self.has_publisher = False
        self.forget()

    def forget(self) -> None:
        """Drop everything that has a time, as after a jump of the clock."""
        self._unpaired: Any = None
        self._from_topic: Fix | None = None
        self._from_transforms: Fix | None = None
        self._transform_stamp: float | None = None

    @property
    def fix(self) -> Fix | None:
        """The latest report."""
        moving, topic = self._from_transforms, self._from_topic
        return moving if moving and (topic is None or topic.frame == moving.frame) else topic

    def hear(self, message: Any) -> None:
        """Take in a stamped pose."""
        if math.isfinite(sum(messages.pose(message))):
            self._unpaired = message

    def update(self, now: Instant) -> None:
        """Pair what has arrived with the odometry."""
        if (pose := self._odometry.pose) is None:
            return
        if self._unpaired is not None:
            self._from_topic, self._unpaired = self._pair(self._unpaired, pose, now), None
        child = self._odometry.frame
        if frame := self._transforms.parent(child):
            # Localisers date this transform ahead on purpose, so it is as fresh as its arrival.
            stamp = self._transforms.latest(frame, child)
            if stamp != self._transform_stamp and (correction := self._transforms.pose(frame, child)):
                self._from_transforms = Fix(
                    frame, correction, pose, math.inf if stamp == math.inf else now.ros
                )
                self._transform_stamp = stamp

    def correction(self, now: Instant) -> Pose:
        """Give the pose of the odometry's frame in the localiser's, or raise `Standstill`."""
        if (fix := self.fix) is None:
            raise Standstill(Status.STALE_LOCALISER, "No pose has arrived from the localiser.")
        overdue = now.ros - fix.heard > self._settings.localiser_timeout
        if overdue and math.dist(self._odometry.message[:2], fix.odometry[:2]) > _UNCORRECTED_DISTANCE:
            raise Standstill(Status.STALE_LOCALISER, "The localiser has fallen silent while the robot moved.")
        return fix.correction

    def why_absent(self, taught: str) -> str:
        """Say that nothing places the robot in the frame `taught`, and what would."""
        problem = f"The model is in the frame {taught!r}, but odometry is in {self._odometry.frame!r}"
        if self.has_publisher and self.fix is None:
            return (
                f"{problem}, and the localiser has sent neither a pose nor a transform yet. AMCL needs an"
                " initial pose. slam_toolbox sends a pose only after half a metre, so drive that far first."
            )
        return f"{problem} and no localiser reports in {taught!r}. Start one, or set anchor:=start."

    def _pair(self, message: Any, present: Pose, now: Instant) -> Fix:
        stamp = messages.stamp(message) if self._settings.trust_stamps else 0.0
        exact = self._odometry.remembers(stamp) if stamp else self._from_topic is not None
        then = self._odometry.pose_at(stamp) if stamp else present
        correction = as_pose(odometry_origin(messages.pose(message), then))
        return Fix(messages.frame_name(message.header.frame_id), correction, then, now.ros, exact)
