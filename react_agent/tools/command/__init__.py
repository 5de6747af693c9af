"""Running a shell command, so that none of its processes outlives the call."""
