"""Writing and checking a project's recipes and stacks."""
