"""What a user should know about how a model will drive, in sentences."""

from dmpl_ros.localisation.coverage import weak_keyframes
from dmpl_ros.model.model import Model
from dmpl_ros.motion.shown import WEAKEST_BRAKING
from dmpl_ros.recordings.frames import START_FRAME, drifts


def driving_facts(model: Model) -> list[str]:
    """Say which base was taken, what braking is counted on, whether obstacles are checked, and the places."""
    features, braking = model.features, model.limits.braking
    facts = [f"The base is taken to be {model.motion.name}. If it is not, fit again with --motion."]
    if braking <= WEAKEST_BRAKING and not features.brakes_as_it_accelerates:
        facts.append(
            f"The drives show no firm stop, so stopping distances allow for braking of only {braking:.2f}"
            " m/s^2. Teach a firm stop from full speed, or set the controller's `braking`."
        )
    if model.lidar is None and not features.needs_vehicles:
        facts.append(
            "The drives have no scan. Unless a lidar is running, the robot drives with no obstacle check."
        )
    if features.keeps_scans:
        facts += positioning_facts(model)
    if model.places:
        facts.append(f"Its places are {', '.join(model.places)}.")
    return facts


def positioning_facts(model: Model) -> list[str]:
    """Say how the robot will find its position on a route."""
    if model.frame == START_FRAME:
        return ["The route will be laid from wherever the robot stands when it is started."]
    if not drifts(model.frame):
        return [
            f"The robot will take its position from the localiser or odometry in the frame {model.frame!r}."
        ]
    if model.keyframes is None:
        return [
            "The robot will find its position by wheel odometry alone, which drifts and must not restart"
            " after teaching. Teach with a lidar that sees the surroundings, and it will find the route by"
            " itself."
        ]
    facts = [f"The robot will find its position by the {len(model.keyframes)} scans that the model keeps."]
    weak = weak_keyframes(model.keyframes)
    if weak.mean() >= 0.05:
        facts.append(f"On {weak.mean():.0%} of the route they leave some direction to odometry.")
    if weak[0]:
        facts.append(
            "The route's beginning has too few landmarks to be recognised. Start the robot further along, or"
            " give its pose with RViz's 2D Pose Estimate."
        )
    return facts
