"""A merge gate for many coding agents on one git repository."""
