"""Planning: turns recipes and stacks into jobs, and works out which jobs are out of date."""
