"""Real-time surface inspection."""
