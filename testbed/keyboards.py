"""Random sequences of keys, starts and obstacles on real nodes, to see that the person stays in charge."""

import os
import pty
import subprocess
import sys
import termios
import time
from collections import Counter

import numpy as np
from geometry_msgs.msg import Twist

from dmpl_ros.geometry import AT_REST, compose_pose
from dmpl_ros.nodes.commands import command_message
from dmpl_ros.recordings import messages
from dmpl_ros.sim.world import World
from testbed.rig import ROOM

# As teleop_twist_keyboard maps them to (vx, vy, w). The model drives more slowly than any of these.
KEYS = {"i": (0.5, 0.0, 0.0), ",": (-0.5, 0.0, 0.0), "j": (0.0, 0.0, 1.0), "J": (0.0, 0.5, 0.0), "k": AT_REST}
SETTINGS = {"laps": 1000, "max_speed": 0.4}
EVENTS = ("start", "start", "start", "key", "stop key", "mash", "hold and start", "block", "clear")
# A busy computer can keep any of the processes waiting, so only the benchmark judges the reaction.
GIVING_UP = 3.0
SETTLING = 0.15


class PlainKeyboard:
    """Publishes one Twist for each key."""

    def __init__(self, sandbox, topic):
        self._node, self._publisher = sandbox.node, sandbox.node.create_publisher(Twist, topic, 10)
        sandbox.wait_for(self._publisher.get_subscription_count, "a listener to the keyboard")

    def press(self, key):
        self._publisher.publish(command_message(Twist, KEYS[key], self._node))

    def close(self):
        self._node.destroy_publisher(self._publisher)


class RealKeyboard:
    """Types into the real `teleop_twist_keyboard` through a pseudo-terminal."""

    def __init__(self, sandbox, topic):
        self._sandbox, (self._keys, self._terminal) = sandbox, pty.openpty()
        program = [sys.executable, "-c", "from teleop_twist_keyboard import main; main()"]
        command = [*program, *sandbox.ros_arguments, "-r", f"cmd_vel:={topic}"]
        self._process = subprocess.Popen(
            command, env=sandbox.environment, stdin=self._terminal, stdout=subprocess.DEVNULL
        )
        names = lambda: [each.node_name for each in sandbox.node.get_publishers_info_by_topic(topic)]  # noqa: E731
        sandbox.wait_for(lambda: "teleop_twist_keyboard" in names(), "the keyboard")
        time.sleep(2.0)  # It must discover the controller too.

    def press(self, key):
        # It throws away what is typed while it is not waiting for a key.
        self._sandbox.wait_for(
            lambda: not termios.tcgetattr(self._terminal)[3] & termios.ICANON, "the keyboard"
        )
        os.write(self._keys, key.encode())

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._keys)
        os.close(self._terminal)


def play(rig, keyboard, seed, length=5):
    """Play one random sequence.

    Give how the person lost if they did, the statuses that their keys met, and each reaction in seconds.
    """
    rng, robot, met, reactions = np.random.default_rng(seed), rig.robot, Counter(), []
    rig.sandbox.call("controller_node/stop")
    rig.wait_for(lambda: rig.status.holds, "the stop")
    rig.heal()
    rig.sandbox.call("controller_node/clear_obstacles")  # The robot may have been put down on one.
    rig.drive()

    def press(key, times=1, gap=0.0):
        """Give the time of the last press, and how many commands the base had been sent by then."""
        met[rig.status] += 1
        for _ in range(times):
            time.sleep(gap)
            count = len(robot.commands)
            keyboard.press(key)
        return time.monotonic(), count

    def sent_since(count):
        return [messages.velocity(each) for _, each in robot.commands[count:]]

    def lost(key, pressed, count, pause):
        """Once the key has got through, the base may be sent only the person's command or zero."""
        while KEYS[key] not in sent_since(count) or not rig.status.holds:
            if time.monotonic() - pressed > GIVING_UP:
                return True
            time.sleep(0.005)
        reactions.append(time.monotonic() - pressed)
        time.sleep(SETTLING)
        count = len(robot.commands) - 1
        time.sleep(pause)
        return not rig.status.holds or not set(sent_since(count)) <= {KEYS[key], AT_REST}

    events = [*rng.choice(EVENTS, length - 1).tolist(), str(rng.choice(["key", "stop key", "mash"]))]
    for number, event in enumerate(events):
        pause, key = (
            rng.uniform(0.0, 0.6),
            str(rng.choice(list(KEYS)[:-1])) if event in ("key", "hold and start") else "k",
        )
        if event == "start":
            rig.start()
            time.sleep(pause**2)
            continue
        if event in ("block", "clear"):
            post = np.array([[*compose_pose(robot.body.pose, (0.62, 0.1, 0.0))[:2], 0.25]])
            robot.body.world = World(walls=ROOM.walls, posts=post) if event == "block" else ROOM
            time.sleep(0.6 + pause)
            continue
        if event == "hold and start":
            press(key, 5, 0.05)
            if rig.start().success:
                return f"seed {seed}: a start was accepted while {key!r} was held", met, reactions
            key = "k"
        pressed = press(key, *((rng.integers(2, 9), rng.uniform(0.05, 0.2)) if event == "mash" else ()))
        if lost(key, *pressed, pause):
            return f"seed {seed}: after {events[: number + 1]} the status is {rig.status}", met, reactions
    if key != "k":
        keyboard.press("k")
        time.sleep(2 * SETTLING)
    return "", met, reactions
