"""Subscribing to a topic whose type and QoS are other people's choice."""

import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from dmpl_ros.nodes.topics import STATIC_TRANSFORM_QOS, TRANSFORMS, TWIST, message_class

_TRANSFORM_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class Taken(NamedTuple):
    """A message, the system time in nanoseconds at which it was published, and the seconds it has waited."""

    message: Any
    published: int
    waited: float


class _NeverReady(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


def polled_subscription(node: Node, kind: Any, topic: str, qos: QoSProfile | int) -> Subscription:
    """Make a subscription for `take`. It never wakes the executor, which costs more than a control step."""
    return node.create_subscription(kind, topic, lambda _: None, qos, callback_group=_NeverReady())


def take(subscription: Any) -> Iterator[Taken]:
    """Give the messages that are waiting, oldest first. rclpy has no public call for this."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, False)
        if taken is None:
            return
        message, info = taken
        yield Taken(message, info["source_timestamp"], time.time() - 1e-9 * info["received_timestamp"])


class GraphSubscription:
    """A subscription that takes its type from the topic's publishers, and follows them if they change.

    It subscribes before it sees a publisher, since a discovery server tells a plain client only of the
    topics that the client uses.

    Args:
        types: The type names that will do, likeliest first.
        callback: Gets each message, or its CDR bytes if `raw`, and the type's name. Without one, use `take`.
        lossless: Be reliable whenever all publishers are. Otherwise be best effort.
        latched: With `lossless`, also fetch the last message if all publishers keep theirs.

    Attributes:
        offered: The types that the topic's publishers had at the last `refresh`.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Collection[str],
        callback: Callable[[Any, str], None] | None = None,
        *,
        depth: int = 1,
        lossless: bool = False,
        latched: bool = False,
        raw: bool = False,
    ) -> None:
        self.topic, self.offered = topic, set[str]()
        self._node, self._callback, self._name = node, callback, node.resolve_topic_name(topic)
        self._types = [name for name in types if message_class(name)]
        self._depth, self._lossless, self._latched, self._raw = depth, lossless, latched, raw
        self._subscription: Subscription | None = None
        self._choice = "", False, False
        self.refresh()

    def refresh(self) -> None:
        """Look at the graph, and subscribe anew if the publishers call for it."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.offered = {each.topic_type for each in publishers}
        present = self._choice[0]
        if usable := [name for name in (present, *self._types) if name in self.offered]:
            offers = [each.qos_profile for each in publishers if each.topic_type == usable[0]]
            reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offers)
            latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
            self._subscribe(usable[0], self._lossless and reliable, self._latched and latched)
        elif not present:
            # Messages can be lost while a subscription is made anew, and a key is pressed only once.
            self._subscribe(self._types[0], self._lossless and self._types[0] == TWIST, False)

    def take(self) -> Iterator[Taken]:
        """Give the messages that have come since the last call."""
        return take(self._subscription)

    @property
    def is_unreadable(self) -> bool:
        """Whether the topic has publishers, but none of a type that will do."""
        return bool(self.offered) and self.offered.isdisjoint(self._types)

    def why_silent(self) -> str:
        """Tell apart no publisher, the wrong type, and a publisher that sends nothing."""
        if not self.offered:
            return f"nobody publishes {self._name}"
        if self.is_unreadable:
            return f"{self._name} carries {', '.join(sorted(self.offered))}, not {' or '.join(self._types)}"
        return f"{self._name} has a publisher, but it is silent"

    def _subscribe(self, type_name: str, reliable: bool, latched: bool) -> None:
        if (type_name, reliable, latched) == self._choice:
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._choice, kind, callback = (
            (type_name, reliable, latched),
            message_class(type_name),
            self._callback,
        )
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if callback is None:
            self._subscription = polled_subscription(self._node, kind, self.topic, qos)
        else:
            self._subscription = self._node.create_subscription(
                kind, self.topic, lambda message: callback(message, type_name), qos, raw=self._raw
            )


class TransformFeed:
    """Hands each TFMessage to `callback`, and whether it is static. It is silent without `tf2_msgs`.

    A robot in a namespace may publish its own `tf` and `tf_static` or share the global ones. Its own win.

    Args:
        polled: Hand messages over only during `poll`. Otherwise they come as they arrive, as CDR bytes.
    """

    def __init__(self, node: Node, callback: Callable[[Any, bool], None], polled: bool = True) -> None:
        kind, self._callback = message_class(TRANSFORMS), callback
        self.is_available = kind is not None
        self._heard_own: set[bool] = set()
        self._polled: list[tuple[Subscription, Callable[[Any], None]]] = []
        for name, qos in (("tf_static", STATIC_TRANSFORM_QOS), ("tf", _TRANSFORM_QOS)) if kind else ():
            is_shared = node.resolve_topic_name(name) == node.resolve_topic_name(f"/{name}")
            for topic in (name,) if is_shared else (name, f"/{name}"):
                hear = partial(self._hear, topic == name, name == "tf_static")
                if polled:
                    self._polled.append((polled_subscription(node, kind, topic, qos), hear))
                else:
                    node.create_subscription(kind, topic, hear, qos, raw=True)

    def poll(self) -> None:
        """Hand over what has arrived."""
        for subscription, hear in self._polled:
            for taken in take(subscription):
                hear(taken.message)

    def _hear(self, own: bool, static: bool, message: Any) -> None:
        if own:
            self._heard_own.add(static)
        if own or static not in self._heard_own:
            self._callback(message, static)
