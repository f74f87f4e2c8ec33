"""Programs that development needs, built from pinned sources into the user's cache."""
