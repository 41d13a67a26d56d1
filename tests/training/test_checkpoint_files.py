from operator import call

import pytest
from pyarrow import fs

from pipeline.files.base import StoreError
from pipeline.storage.store import open_store
from pipeline.training.checkpoint_files import CheckpointFiles, delete_checkpoints

RUN = "0123456789abcdef"


def file_system(folder):
    return fs.PyFileSystem(CheckpointFiles(open_store(str(folder)), call))


def test_a_file_is_replaced_only_once_the_new_one_is_whole(tmp_path):
    files, path = file_system(tmp_path), f"{RUN}/list.json"
    with files.open_output_stream(path) as file:
        file.write(b"old")

    with files.open_output_stream(path) as file:
        file.write(b"new")
        assert files.open_input_stream(path).read() == b"old"

    assert files.open_input_stream(path).read() == b"new"


def test_a_write_that_fails_is_an_error(tmp_path):
    (tmp_path / "out").touch()

    with pytest.raises(StoreError, match="Cannot write"), file_system(tmp_path / "out").open_output_stream(RUN) as file:
        file.write(b"1")


def test_nothing_but_checkpoints_is_deleted(tmp_path):
    kept = [tmp_path / name for name in ("scans/1.pdf", "out/weights.safetensors", "out/checkpoint-notes.txt")]
    for file in (*kept, tmp_path / f"out/checkpoint-{RUN}.safetensors"):
        file.parent.mkdir(exist_ok=True)
        file.touch()

    for path in (f"{RUN}/../../scans", f"{RUN}/..", str(tmp_path / "scans")):
        file_system(tmp_path / "out").delete_dir(path)
    delete_checkpoints(open_store(str(tmp_path / "out")))

    assert {file for file in tmp_path.rglob("*") if file.is_file()} == set(kept)
