"""Run an SDF world in step with whoever drives its robot. Its path is the one argument.

A busy computer then only makes a run take longer, and an idle one runs it faster than real time.
"""

import sys
from threading import Event

from gz.msgs11.twist_pb2 import Twist
from gz.sim9 import TestFixture
from gz.transport14 import Node

# So many steps of the physics are one period of the odometry and of the controller.
STEPS, PERIOD = 2, 0.05
# If time stood still for twice as long, the controller would take the clock to have stalled.
LONGEST_WAIT = 0.2


def main() -> None:
    """Advance by one period, and wait for the command that answers it. Nobody answers for a robot at rest."""
    answered, node, fixture = Event(), Node(), TestFixture(sys.argv[1])
    node.subscribe(Twist, "/cmd_vel", lambda _: answered.set())
    fixture.finalize()
    server, is_driven = fixture.server(), False
    while server.run(True, STEPS, False):
        is_driven = answered.wait(LONGEST_WAIT if is_driven else PERIOD)
        answered.clear()


if __name__ == "__main__":
    main()
