"""The service: a process for each camera, under one process that keeps the state and serves the feed."""
