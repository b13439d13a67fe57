"""The writes that several actions share. Each expects the repository lock to be held."""
