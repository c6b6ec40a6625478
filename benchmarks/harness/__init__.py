"""What every benchmark is made of: rows, their inputs and references, the floor, and the clock."""
