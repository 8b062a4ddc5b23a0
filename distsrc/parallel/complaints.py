"""An error as one line of text, which can travel between ranks. It loads no numerics."""


def complaint_of(error: Exception) -> str:
    text = str(error)
    if isinstance(error, MemoryError):
        detail = f" ({text})" if text else ""
        text = f"out of memory{detail}; allow the job more, or lower --memory where there is one"
    return text.encode(errors="backslashreplace").decode()
