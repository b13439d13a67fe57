"""A sample project, and scripted agents that use only the public API and `git push`."""
