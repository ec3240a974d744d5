"""line.toml: its models, and how a file, the environment and flags add up to them."""
