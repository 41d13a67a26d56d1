"""Keeps a repository up with a registry."""

from collections.abc import Callable
from time import sleep
from typing import NoReturn

from pipeline.core.errors import TcpnError
from pipeline.files.base import Store
from pipeline.models.folder import Model, read_model
from pipeline.models.pointer import read_pointer, version_folder

POLL_SECONDS = 2
RETRY_SECONDS = 30


def follow(store: Store, build: Callable[[Model], None], warn: Callable[[str], None]) -> NoReturn:
    """Builds each version once, and removes none, since a run may still use it.

    Only a failure before the first build ends this. Later, what is being served must outlast an outage of the store.
    """
    built: set[str] = set()
    while True:
        try:
            for folder in _wanted(store):
                if folder.uri not in built:
                    build(read_model(folder))
                    built.add(folder.uri)
        except TcpnError as error:
            if not built:
                raise
            warn(f"{error} Trying again in {RETRY_SECONDS} s.")
            sleep(RETRY_SECONDS)
        sleep(POLL_SECONDS)


def _wanted(store: Store) -> list[Store]:
    """The current model's folder, then that of the one before, for a run that outlasts a restart of the server."""
    pointer = read_pointer(store)
    if pointer is None:
        return [store]
    return [store.child(version_folder(each)) for each in (pointer.version, *pointer.earlier[-1:])]
