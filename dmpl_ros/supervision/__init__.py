"""Who may drive and when, between live messages and the controller. It reads no clock and does no I/O."""
