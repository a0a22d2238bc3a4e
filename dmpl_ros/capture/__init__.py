"""Recording live messages as episodes, without ROS."""
