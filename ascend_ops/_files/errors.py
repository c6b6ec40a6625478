"""The error that ends a command with status 2."""


class BadInputError(Exception):
    """Its message is one line that names the file and the cause."""


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
