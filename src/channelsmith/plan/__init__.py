"""From recipes and stacks to jobs, and which of them are out of date."""
