"""Read-only queries, shaped for pages and API replies.

A list takes the same number of database queries at any length.
"""
