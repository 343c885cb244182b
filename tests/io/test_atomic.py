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
