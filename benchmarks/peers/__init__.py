"""Other libraries' ways to compute each operator, one module per library.

A module has a function for each operator that it can compute. The function takes the arguments of
the `ascend_ops` call, moves the data into the library's own arrays, and returns the idioms worth
timing: callables without arguments, by name. No idiom may keep work from one call to the next.
"""
