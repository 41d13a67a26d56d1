import errno
import fcntl
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.core.errors import TcpnError
from pipeline.files.base import NotFoundError, StoreError
from pipeline.storage.store import open_parent, open_store, read_bytes


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path))


def keys(store, *args, **options):
    return [entry.key for entry in store.list(*args, **options)]


def test_lists_by_prefix_and_leaves_out_what_is_skipped(store):
    for key in ("a/1", "a/b/é 2", "ab", "out/3", "outer/4"):
        store.write(key, b"x")
    assert keys(store, "a") == ["a/1", "a/b/é 2", "ab"]
    assert keys(store, "a/b/é") == ["a/b/é 2"]
    assert keys(store, "o", skip=("out/",)) == ["outer/4"]
    assert keys(store, "missing/") == []


def test_follows_links_but_not_loops_broken_links_or_pipes(store, tmp_path):
    store.write("real/1", b"x")
    (tmp_path / "linked").symlink_to(tmp_path / "real")
    (tmp_path / "real/loop").symlink_to(tmp_path)
    (tmp_path / "broken").symlink_to(tmp_path / "nowhere")
    os.mkfifo(tmp_path / "pipe")
    assert keys(store) == ["linked/1", "real/1"]


def test_listing_stat_and_read_agree_on_the_version(store, tmp_path):
    store.write("a", b"one")
    (entry,) = store.list()
    assert store.stat("a") == entry
    assert store.read_versioned("a") == (b"one", entry.version)
    os.utime(tmp_path / "a", (1, 1))
    assert store.stat("a").version != entry.version
    store.delete("a")
    assert store.stat("a") is None


@pytest.mark.parametrize("hard_links", [True, False])
def test_one_of_many_creates_wins(store, monkeypatch, hard_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(lambda n: store.create("key", bytes([n])), range(8)))
    assert sum(won) == 1
    assert store.read("key") == bytes([won.index(True)])


def test_one_of_many_swaps_wins(store):
    assert not store.swap("key", b"old", b"new")
    store.write("key", b"old")
    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(lambda n: store.swap("key", b"old", bytes([n])), range(8)))
    assert sum(won) == 1
    assert store.read("key") == bytes([won.index(True)])


@pytest.mark.parametrize("locked", [".", ".tcpn-lock"], ids=["by release 0.1", "by another machine"])
def test_a_swap_waits_for_either_lock_and_lists_neither(store, tmp_path, locked):
    store.write("key", b"first")
    assert store.swap("key", b"first", b"old")
    other = os.open(tmp_path / locked, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_EX)
    with ThreadPoolExecutor() as threads:
        swapped = threads.submit(store.swap, "key", b"old", b"new")
        time.sleep(0.2)
        store.write("key", b"theirs")
        os.close(other)
    assert not swapped.result()
    assert keys(store) == ["key"]
    assert (tmp_path / ".tcpn-lock").stat().st_mode & 0o666 == 0o666


def test_a_full_disk_leaves_the_old_file_and_nothing_else(store, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store.write("key", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        store.write("key", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_errors_name_the_cause(tmp_path):
    with pytest.raises(NotFoundError, match="nothing does not exist"):
        read_bytes(str(tmp_path / "nothing"))
    with pytest.raises(TcpnError, match="Is a directory"):
        read_bytes(str(tmp_path))
    with pytest.raises(TcpnError, match="gs:// locations are not supported"):
        open_store("gs://bucket/x")
    with pytest.raises(TcpnError, match="empty"):
        open_store("")


@pytest.mark.parametrize(
    ("location", "uri", "key"),
    [
        ("s3://b", "s3://b", ""),
        ("s3://b/", "s3://b", ""),
        ("s3://b/a/", "s3://b/a", ""),
        ("s3://b/a/x y", "s3://b/a", "x y"),
    ],
)
def test_s3_locations_split_into_store_and_key(location, uri, key):
    store, name = open_parent(location)
    assert (store.uri, name) == (uri, key)
