"""`controller_node` with faults on demand: SIGUSR1 makes a step raise, SIGUSR2 toggles a slow computer."""

import signal
import time

from dmpl_ros.control.controller import Controller
from dmpl_ros.nodes import controller

SECONDS_PER_ROLLOUT = 1e-3


def main():
    faults, step = set(), Controller.step

    def faulty_step(self, observation, rollouts=None):
        if signal.SIGUSR1 in faults:
            faults.remove(signal.SIGUSR1)
            raise RuntimeError("a planted fault")
        if signal.SIGUSR2 in faults:
            time.sleep(SECONDS_PER_ROLLOUT * (rollouts or self.settings.rollouts))
        return step(self, observation, rollouts)

    Controller.step = faulty_step
    for number in (signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda received, _: faults.symmetric_difference_update({received}))
    return controller.main()
