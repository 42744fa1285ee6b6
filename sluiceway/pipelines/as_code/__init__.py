"""A pipeline as one JSON value that names things where the API has ids, so that it fits any workspace."""
