"""A fitted model: all that driving needs, and where it came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dmpl_ros.demonstration import Demonstration, Response
from dmpl_ros.errors import DmplError, ModelError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.features.registry import feature_set
from dmpl_ros.files import write_atomically
from dmpl_ros.geometry import Array, as_velocity
from dmpl_ros.lidar import FieldOfView, Lidar, Mount, Views, each_view
from dmpl_ros.localisation.keyframes import Keyframes
from dmpl_ros.model import archive
from dmpl_ros.model.experience import SNIPPET_STEPS, Experience
from dmpl_ros.model.migrations import migrate
from dmpl_ros.model.samples import action_columns
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.motion.differential import Differential
from dmpl_ros.motion.limits import Limits
from dmpl_ros.motion.registry import MOTION_MODELS
from dmpl_ros.rewards.reward import KernelReward, Reward


@dataclass(frozen=True, eq=False)
class Model:
    """What `fit` learned.

    Attributes:
        features: What the reward is a function of.
        experience: The demonstrations in summary.
        reward: What the controller maximises.
        limits: The demonstrated speeds and accelerations.
        demonstrations: The moving part of each drive, without scans, and thinned if long.
        frame: The name of the frame that the demonstrations' poses were in; empty if unknown.
        lidar: The lidar of the demonstrations, if they had one.
        provenance: When, how and from what it was fitted. Plain JSON values.
        motion: The kind of base.
        response: How that base follows its commands.
        keyframes: The taught scans that a route is found by; None if there were none, or they saw nothing.
    """

    features: FeatureSet
    experience: Experience
    reward: Reward
    limits: Limits
    demonstrations: tuple[Demonstration, ...]
    frame: str
    lidar: Lidar | None
    provenance: dict[str, Any]
    motion: type[MotionModel] = Differential
    response: Response = field(default_factory=Response)
    keyframes: Keyframes | None = None

    @property
    def places(self) -> tuple[str, ...]:
        """The names that were marked while teaching, or added since."""
        return tuple(self.features.place_poses)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the reward's dimensions: states, then actions."""
        return (
            *self.features.floors,
            *(self.motion.actions[i] for i in action_columns(self.features, self.motion)),
        )

    def log_reward(self, rows: ArrayLike) -> Array:
        """Give the log proximal reward of (M, D) rows with these `columns`."""
        return self.reward.log_reward(np.asarray(rows))

    def describe(self) -> dict[str, Any]:
        """Say what was learned and from what, in plain JSON values."""
        episodes = self.provenance["episodes"]
        return {
            "features": self.features.name,
            "reward": self.provenance["settings"]["reward"],
            "motion": self.motion.name,
            "response": self.response._asdict(),
            "places": list(self.places),
            "episodes": len(episodes),
            "duration_s": sum(each["duration_s"] for each in episodes),
            "path_length_m": sum(each["path_length_m"] for each in episodes),
            "corrections": sum(each["correction"] for each in episodes),
            "centres": len(self.experience.centres),
            "bandwidth": dict(zip(self.columns, self.experience.bandwidth.tolist(), strict=True)),
            "limits": self.limits._asdict(),
            "frame": self.frame,
            "lidar": _lidar_header(self.lidar),
            "keyframes": len(self.keyframes or ()),
            "created": self.provenance["created"],
            "sources": episodes,
            "problems": self.provenance["problems"],
        }

    def save(self, path: str | Path) -> None:
        """Write the model to `path`, whole or not at all."""
        try:
            write_atomically(Path(path), self.to_bytes())
        except OSError as error:
            raise ModelError(f"{path}: cannot be written: {error.strerror}") from error

    def to_bytes(self) -> bytes:
        """Give the content of the model's file."""
        if not isinstance(self.reward, KernelReward):
            raise ModelError("only KDE and KDMRL rewards can be stored")
        drives = self.demonstrations
        header = {
            "features": self.features.name,
            "motion": self.motion.name,
            "response": self.response._asdict(),
            "limits": self.limits._asdict(),
            "frame": self.frame,
            "lidar": _lidar_header(self.lidar),
            "demonstrations": [
                {"rows": len(each.time), "source": each.source, "correction": each.takeover}
                for each in drives
            ],
            "provenance": self.provenance,
        }
        arrays = {
            "centres": self.experience.centres,
            "weights": self.experience.weights,
            "coefficients": self.reward.coefficients,
            "bandwidth": self.experience.bandwidth,
            "snippets": self.experience.snippets,
            "body": self.lidar.body if self.lidar else np.empty((0, 2)),
            "demonstrations": np.vstack(
                [np.column_stack([each.time, each.pose, each.action]) for each in drives]
            ),
            "sideways": np.concatenate([each.velocity[:, 1] for each in drives], dtype=np.float32),
        }
        if self.keyframes:
            arrays |= {f"keyframes.{name}": each for name, each in self.keyframes.arrays().items()}
        return archive.pack(header, arrays | {f"features.{k}": v for k, v in self.features.arrays().items()})

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "model") -> "Model":
        """Rebuild a model from `to_bytes`. Errors begin with `name`."""
        try:
            model = _assemble(*archive.unpack(content))
            model.describe()
        except DmplError as error:
            raise ModelError(f"{name}: {error}") from error
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ModelError(f"{name}: the model is damaged ({type(error).__name__}: {error})") from error
        return model


def load_model(path: str | Path) -> Model:
    """Read a model file. No code in it is run."""
    try:
        with Path(path).open("rb") as stream:
            archive.check_size(Path(path).stat().st_size)
            content = stream.read(archive.MAX_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path}: cannot be read: {error.strerror}") from error
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    return Model.from_bytes(content, str(path))


def _lidar_header(lidar: Lidar | None) -> dict[str, Any] | None:
    if lidar is None:
        return None
    return {
        "frame": lidar.frame,
        "mount": lidar.mount and lidar.mount._asdict(),
        "view": lidar.view and [each._asdict() for each in each_view(lidar.view)],
    }


def _numbers(kind: Any, values: dict[str, Any] | None) -> Any:
    return None if values is None else kind(**{name: float(value) for name, value in values.items()})


def _views(stored: Any) -> Views | None:
    views = [FieldOfView(**each | {"origin": tuple(each.get("origin", (0.0, 0.0)))}) for each in stored or []]
    return views[0] if len(views) == 1 else views or None


def _part(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}


def _assemble(header: dict[str, Any], arrays: dict[str, Array]) -> Model:
    migrate(header, arrays)
    features = feature_set(header["features"]).from_arrays(_part(arrays, "features."))
    keyframes = Keyframes.from_arrays(**stored) if (stored := _part(arrays, "keyframes.")) else None
    motion, stated = MOTION_MODELS[header["motion"]], Response(**header["response"])
    response = stated._replace(gains=as_velocity(stated.gains))
    states = len(features.floors)
    count, dimensions = len(arrays["centres"]), states + len(action_columns(features, motion))
    lengths = [each["rows"] for each in header["demonstrations"]]
    shapes = {
        "centres": (count, dimensions),
        "weights": (count,),
        "coefficients": (count,),
        "bandwidth": (dimensions,),
        "snippets": (count, SNIPPET_STEPS, len(motion.actions)),
        "body": (len(arrays["body"]), 2),
        "demonstrations": (sum(lengths), 6),
        "sideways": (sum(lengths),),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {shape}")
    limits = _numbers(Limits, header["limits"])
    if not (
        limits.min_speed <= 0 <= limits.max_speed
        and min(*limits[2:7], *response.gains) > 0 <= min(limits[7:])
    ):
        raise ValueError(f"impossible {limits} or {response}")
    if not ((arrays["weights"] > 0).all() and (arrays["coefficients"] > 0).any() and lengths):
        raise ValueError("it holds no demonstrated weight")
    if not (arrays["bandwidth"] > 1e-9).all():
        raise ValueError("a bandwidth is not positive")

    centres, bandwidth = arrays["centres"].astype(float), arrays["bandwidth"].astype(float)
    frame, lidar = str(header["frame"]), header["lidar"]
    if lidar is not None:
        mount, view = _numbers(Mount, lidar["mount"]), _views(lidar["view"])
        lidar = Lidar(str(lidar["frame"]), mount, view, arrays["body"].astype(float))
    tables = np.split(
        np.column_stack([arrays["demonstrations"], arrays["sideways"]]), np.cumsum(lengths)[:-1]
    )
    drives = tuple(
        Demonstration(
            rows[:, 0],
            rows[:, 1:4],
            rows[:, 4:6],
            None,
            None,
            str(each["source"]),
            frame,
            lidar,
            each["correction"],
            rows[:, 6] if limits.max_sideways_speed else None,
        )
        for rows, each in zip(tables, header["demonstrations"], strict=True)
    )
    experience = Experience(centres, arrays["weights"], bandwidth, arrays["snippets"], states)
    reward = KernelReward(centres, arrays["coefficients"], bandwidth, states)
    return Model(
        features,
        experience,
        reward,
        limits,
        drives,
        frame,
        lidar,
        header["provenance"],
        motion,
        response,
        keyframes,
    )
