"""Density Matching Policy Learning: teach a mobile robot by driving it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dmpl_ros.control.controller import Controller as Controller
    from dmpl_ros.control.decision import Decision as Decision
    from dmpl_ros.control.decision import Status as Status
    from dmpl_ros.demonstration import Demonstration as Demonstration
    from dmpl_ros.errors import DmplError as DmplError
    from dmpl_ros.features.base import FeatureSet as FeatureSet
    from dmpl_ros.localisation.localiser import Localiser as Localiser
    from dmpl_ros.model.correction import correct as correct
    from dmpl_ros.model.correction import extend as extend
    from dmpl_ros.model.fitting import fit as fit
    from dmpl_ros.model.model import Model as Model
    from dmpl_ros.model.model import load_model as load_model
    from dmpl_ros.nodes.client import Client as Client
    from dmpl_ros.observation import Observation as Observation
    from dmpl_ros.rewards.density import KernelDensity as KernelDensity
    from dmpl_ros.rewards.kdmrl import KDMRL as KDMRL

# Imported on first use, so that `dmpl --help` and the watchdog start without numba.
_HOMES = {
    "Client": "nodes.client",
    "Controller": "control.controller",
    "Decision": "control.decision",
    "Demonstration": "demonstration",
    "DmplError": "errors",
    "FeatureSet": "features.base",
    "KDMRL": "rewards.kdmrl",
    "KernelDensity": "rewards.density",
    "Localiser": "localisation.localiser",
    "Model": "model.model",
    "Observation": "observation",
    "Status": "control.decision",
    "correct": "model.correction",
    "extend": "model.correction",
    "fit": "model.fitting",
    "load_model": "model.model",
}
__all__ = [name for name in _HOMES if name != "Client"]  # That one needs ROS.


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dmpl_ros' has no attribute {name!r}")
    try:
        globals()[name] = getattr(import_module(f"dmpl_ros.{_HOMES[name]}"), name)
    except AttributeError as error:
        # Python would take this to mean that there is no such name, and drop the cause.
        raise ImportError(f"dmpl_ros.{name} cannot be loaded: {error}. `dmpl doctor` says more.") from error
    return globals()[name]
