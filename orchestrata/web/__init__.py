"""The pages. A view parses the request, calls one action or query, and renders."""
