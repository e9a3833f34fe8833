"""One module per family of file formats, each with ``read(path, options) -> Sequence``."""
