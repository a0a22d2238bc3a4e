"""Following taught ground: the reference path, its corridor, the tracker, and ways through a network."""
