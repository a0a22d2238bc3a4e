# TurtleBot 3 Burger. Size and speeds: the ROBOTIS e-Manual. The body is centred 0.032 m behind the
# wheels' axle: turtlebot3_description.
/**:
  ros__parameters:
    max_speed: 0.22
    max_reverse_speed: 0.22
    max_turn_rate: 2.84
    footprint: [0.038, 0.089, -0.102, 0.089, -0.102, -0.089, 0.038, -0.089]
