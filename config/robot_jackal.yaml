# Clearpath Jackal. Limits and the multiplexer's inputs: clearpath_control. Outline and sensor topics:
# clearpath_nav2_demos. Give the robot's namespace to the launch file.
/**:
  ros__parameters:
    max_speed: 2.0
    max_reverse_speed: 2.0
    max_turn_rate: 4.0
    max_acceleration: 2.0
    max_turn_acceleration: 4.0
    footprint: [0.254, 0.216, -0.254, 0.216, -0.254, -0.216, 0.254, -0.216]
    # Its twist_mux takes cmd_vel at the lowest priority, below the joystick.
    multiplexed_teleop: joy_teleop/cmd_vel

topics:
  ros__parameters:
    odom: platform/odom/filtered
    scan: sensors/lidar2d_0/scan
    joy: joy_teleop/joy
