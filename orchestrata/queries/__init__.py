"""Reads, shaped for pages and replies. A list costs the same queries at any length."""
