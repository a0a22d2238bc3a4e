# TurtleBot 4 and TurtleBot 4 Lite, in the base's safe mode. Size and speeds: the TurtleBot 4 user manual.
/**:
  ros__parameters:
    max_speed: 0.31
    max_reverse_speed: 0.31
    max_turn_rate: 1.9
    footprint_radius: 0.171
