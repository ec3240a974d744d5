"""The feed: messages, the journal, the sockets that serve them, and the subscriber."""
