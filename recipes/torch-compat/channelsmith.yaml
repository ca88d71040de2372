any_stack: true
