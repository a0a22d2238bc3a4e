# TurtleBot 3 Waffle and Waffle Pi. Size and speeds: the ROBOTIS e-Manual. The body is centred 0.064 m
# behind the wheels' axle: turtlebot3_description.
/**:
  ros__parameters:
    max_speed: 0.26
    max_reverse_speed: 0.26
    max_turn_rate: 1.82
    footprint: [0.077, 0.153, -0.205, 0.153, -0.205, -0.153, 0.077, -0.153]
