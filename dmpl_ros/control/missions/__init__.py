"""Missions: where to go, when that is over, and which critics apply on the way."""
