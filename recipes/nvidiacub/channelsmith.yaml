any_stack: true
convertible: true
smoke_needs_nvcc: true
