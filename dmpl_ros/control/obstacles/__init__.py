"""All that the lidar has seen and has not yet seen to be gone, and how near the robot comes to it."""
