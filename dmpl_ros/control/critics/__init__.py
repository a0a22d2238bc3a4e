"""Critics: each gives one score or one veto over the rollouts."""
