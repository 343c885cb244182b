import subprocess
import sys

import pytest

from scalenet import InputError
from scalenet.io.atomic import check_writable, staged


def test_files_appear_together_in_a_new_folder(tmp_path):
    paths = [tmp_path / "new" / name for name in "ab"]
    with staged(*paths, overwrite=False) as drafts:
        for draft, text in zip(drafts, "xy", strict=True):
            draft.write_text(text)
        assert not any(path.exists() for path in paths)
    assert {path.name: path.read_text() for path in paths[0].parent.iterdir()} == {
        "a": "x",
        "b": "y",
    }


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")

    def write_half():
        with staged(path, overwrite=True) as (draft,):
            draft.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("file", "--overwrite"), ("file/below", "is not a folder"), (".", "it is a folder")],
)
def test_an_output_in_the_way_is_refused(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        check_writable(tmp_path / name, overwrite=False)


def test_a_killed_writers_draft_is_removed_and_no_other_file(tmp_path):
    script = """
import os, sys
from scalenet.io.atomic import staged, user_path
with staged(user_path(sys.argv[1]), overwrite=False) as [draft]:
    draft.write_bytes(b"half")
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a"], check=True)
    [killed] = tmp_path.iterdir()
    others = {".mine.part", killed.name.replace("@", "@another-")}
    for name in (*others, f".{'0' * 32}.part"):
        (tmp_path / name).touch()
    with staged(tmp_path / "b", overwrite=False) as [alive]:
        alive.touch()
        check_writable(tmp_path / "a", overwrite=False)
    assert {path.name for path in tmp_path.iterdir()} == {"b", *others}


def test_a_file_that_windows_holds_open_is_refused_before_the_work(tmp_path, monkeypatch):
    def in_use(*_):
        raise PermissionError

    (path := tmp_path / "predictions.csv").touch()
    if sys.platform != "win32":
        monkeypatch.setattr(type(path), "rename", in_use)
    with path.open("rb"), pytest.raises(InputError, match="has it open"):
        check_writable(path, overwrite=True)
