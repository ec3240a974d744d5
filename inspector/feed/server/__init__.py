"""The service's side of the feed."""

from inspector.feed.server.feed import FeedServer
from inspector.feed.server.responder import Handlers

__all__ = ["FeedServer", "Handlers"]
