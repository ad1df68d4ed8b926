"""Writing files so that a reader sees the old bytes or the new ones."""

import os


def has_content(path: str, data: bytes) -> bool:
    try:
        with open(path, "rb") as stream:
            return stream.read(len(data) + 1) == data
    except FileNotFoundError:
        return False


def write_if_changed(path: str, data: bytes, scratch: str | None = None) -> bool:
    """Replaces a file atomically, unless it already holds `data`. Returns whether it wrote.

    The temporary file goes into `scratch` or beside the file; a run that is killed leaves it there.
    """
    if has_content(path, data):
        return False
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    temporary = f"{os.path.join(scratch, 'output') if scratch else path}.{os.getpid()}.tmp"
    try:
        with open(temporary, "wb") as stream:
            stream.write(data)
        os.replace(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.remove(temporary)
    return True
