"""Times every operator beside other libraries. docs/performance.md gives the method.

A row is one call at one dtype and size. A peer is another library, and an idiom is one way to write
the call in it. The floor is a loop that moves the same bytes and computes nothing. A contender is
anything timed in a row: our call, a peer's idiom or the floor.
"""
