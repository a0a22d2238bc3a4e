"""The missions that a feature set can name."""

from dmpl_ros.control.missions.base import Mission
from dmpl_ros.control.missions.goal import GoalMission
from dmpl_ros.control.missions.roam import Roam
from dmpl_ros.control.missions.route import WholeRoute

MISSIONS: dict[str, type[Mission]] = {"roam": Roam, "route": WholeRoute, "goal": GoalMission}
