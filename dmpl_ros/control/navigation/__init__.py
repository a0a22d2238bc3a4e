"""Finding a way to a goal through space that is seen on the way, and the moves that no lesson shows."""
