"""Running a check's command on an agent's code, where it can harm nothing."""
