"""What a user should know about how a model will drive, in sentences."""

from dmpl_ros.model.model import Model
from dmpl_ros.motion.shown import WEAKEST_BRAKING


def driving_facts(model: Model) -> list[str]:
    """Say which base was taken, what braking is counted on, whether obstacles are checked, and the places."""
    features, braking = model.features, model.limits.braking
    facts = [f"The base is taken to be {model.motion.name}. If it is not, fit again with --motion."]
    if braking <= WEAKEST_BRAKING and not features.brakes_as_it_accelerates:
        facts.append(
            f"The drives show no firm stop, so stopping distances allow for braking of only {braking:.2f}"
            " m/s^2."
            " Teach a firm stop from full speed, or set the controller's `braking`."
        )
    if model.lidar is None and not features.needs_vehicles:
        facts.append(
            "The drives have no scan. Unless a lidar is running, the robot drives with no obstacle check."
        )
    if model.places:
        facts.append(f"Its places are {', '.join(model.places)}.")
    return facts
