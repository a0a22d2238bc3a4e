"""Finding the robot by the scans that were taught."""
