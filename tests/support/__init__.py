"""What the tests share: the catalogue of operators, references, arrays and child processes."""
