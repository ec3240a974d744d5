"""Learning good material from sources."""
