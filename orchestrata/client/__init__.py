"""A Python client for the HTTP API. It imports nothing of the server's."""

from orchestrata.client.http import Client, OrchestrataError

__all__ = ["Client", "OrchestrataError"]
