"""A model in service, without ROS: its file and history, its corrections, and preparing it for driving."""
