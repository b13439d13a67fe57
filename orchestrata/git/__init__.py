"""The hosted repositories: git for merges, refs and transport; pygit2 for single objects."""
