"""Finding a feature set by name."""

from importlib.metadata import EntryPoint, entry_points

from dmpl_ros.errors import SettingsError, unknown_name
from dmpl_ros.features.base import FeatureSet

ENTRY_POINT_GROUP = "dmpl_ros.features"
_BUILT_IN = {
    "route": "dmpl_ros.features.route:RouteFeatures",
    "lidar": "dmpl_ros.features.lidar:LidarFeatures",
    "goal": "dmpl_ros.features.goal.features:GoalFeatures",
    "lane": "dmpl_ros.features.lane:LaneFeatures",
}


def feature_set(name: str) -> type[FeatureSet]:
    """Give the built-in or installed class of that name. A model file can name nothing else."""
    if name in _BUILT_IN:
        return EntryPoint(name, _BUILT_IN[name], ENTRY_POINT_GROUP).load()
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        raise SettingsError(unknown_name("feature set", name, [*_BUILT_IN, *installed.names]))
    found = installed[name].load()
    if not (isinstance(found, type) and issubclass(found, FeatureSet) and found.name == name):
        raise SettingsError(
            f"the entry point {name!r} must be a FeatureSet subclass whose `name` is {name!r}"
        )
    return found
