"""Compiling and trying each new model in the background, so that the control steps go on."""

import gc
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple

from dmpl_ros.control.controller import Controller
from dmpl_ros.model.model import Model
from dmpl_ros.supervision.lidars import LidarInput
from dmpl_ros.supervision.pilot import Pilot


class _Offer(NamedTuple):
    content: bytes
    file: str


class ModelLoader:
    """Hands a pilot the newest model that was offered, or the reason why it cannot be driven.

    Args:
        settings: Those of the `Controller`.
        warm_up: Compiles whatever else the caller will do with a model.
    """

    def __init__(self, pilot: Pilot, settings: Mapping[str, Any], warm_up: Callable[[Model], None]) -> None:
        self._pilot, self._settings, self._warm_up = pilot, settings, warm_up
        self._newest: _Offer | None = None
        self._warming: list[LidarInput] = []
        self._offers: SimpleQueue[_Offer] = SimpleQueue()
        self._results: SimpleQueue[tuple[_Offer, Controller | Exception]] = SimpleQueue()
        Thread(target=self._prepare_each, daemon=True).start()

    def offer(self, content: bytes, file: str) -> None:
        """Begin to prepare the model that was read from `file`."""
        if (offer := _Offer(content, file)) != self._newest:  # A server that restarts sends the same again.
            self._newest = offer
            self._pilot.expect_model(file)
            self._offers.put(offer)

    def deliver(self) -> bool:
        """Tell the pilot what became of the newest model, if that is now known, and tell whether it was."""
        for lidar in self._pilot.senses.lidars:  # Clouds may begin to come at any time.
            if lidar.needs_warm_up and lidar not in self._warming:
                self._warming.append(lidar)
                Thread(target=lidar.warm_up, daemon=True).start()
        while not self._results.empty():
            offer, result = self._results.get()
            if offer is not self._newest:
                continue
            if isinstance(result, Exception):
                self._pilot.refuse_model(f"The model {offer.file} was refused: {result}")
            else:
                self._pilot.adopt(result, f"{offer.file} (fitted {result.model.provenance['created']})")
            return True
        return False

    def _prepare_each(self) -> None:
        while True:
            offer = self._offers.get()
            try:
                controller = Controller(Model.from_bytes(offer.content), **self._settings)
                controller.warm_up()
                for lidar in self._pilot.senses.lidars:
                    lidar.warm_up()
                self._warm_up(controller.model)
            except Exception as error:  # Whatever a model or its feature set does, the last one drives on.
                self._results.put((offer, error))
            else:
                gc.freeze()  # A full collection over numba's objects would take longer than a step.
                self._results.put((offer, controller))
