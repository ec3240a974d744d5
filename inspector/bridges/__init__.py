"""Subscribers that pass the feed on to a plant's broker, or to a PLC."""
