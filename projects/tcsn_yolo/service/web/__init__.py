"""The page of `watch --web`."""
