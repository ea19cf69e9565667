"""Importing this makes `paddle.inference` scull, for this process and those that multiprocessing starts."""

from scull.as_paddle._importer import install

install()
