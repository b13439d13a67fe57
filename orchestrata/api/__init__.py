"""The doors for programs: the JSON API and git over HTTP."""
