"""Every write, a file for each verb. Pages, the API, the command line and jobs all come here.

An action takes the repository's lock, loads facts, asks the rules, writes, records the event,
and wakes a job after the commit.
"""
