"""A request body by the GraphQL multipart request specification, read from the files as it is sent."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cli.errors import CommandError

_CHUNK_BYTES = 1 << 20


def multipart_body(
    boundary: str, query: str, variables: Mapping[str, object], files: Sequence[Path]
) -> Iterator[bytes]:
    """The files become the variable `$files`."""

    def head(name: object, more: bytes = b"") -> bytes:
        return f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"'.encode() + more + b"\r\n\r\n"

    operations = {"query": query, "variables": {**variables, "files": [None] * len(files)}}
    places = {number: [f"variables.files.{number}"] for number in range(len(files))}
    yield head("operations") + json.dumps(operations).encode() + b"\r\n"
    yield head("map") + json.dumps(places).encode() + b"\r\n"
    for number, path in enumerate(files):
        name = path.name.replace("\\", "_").replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
        yield head(number, b'; filename="' + os.fsencode(name) + b'"')
        try:
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    yield chunk
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
        yield b"\r\n"
    yield f"--{boundary}--\r\n".encode()
