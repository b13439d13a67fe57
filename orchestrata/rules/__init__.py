"""Every decision, as pure functions of frozen values: no Django, no git and no clock."""
