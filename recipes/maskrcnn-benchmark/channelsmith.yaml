# Its smoke test runs whole models.
smoke_needs_dependencies: true
