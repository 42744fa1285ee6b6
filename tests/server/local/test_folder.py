import pytest

from server.local.errors import LocalServiceError
from server.local.folder import locked_data_folder


def test_a_data_folder_has_one_holder_at_a_time(tmp_path):
    data_dir = tmp_path / "new" / "data"
    with (
        locked_data_folder(data_dir),
        pytest.raises(LocalServiceError, match="already running on"),
        locked_data_folder(data_dir),
    ):
        pass
    with locked_data_folder(data_dir):
        assert not data_dir.stat().st_mode & 0o066


def test_a_file_in_the_data_folders_place_is_a_one_line_error(tmp_path):
    (tmp_path / "two\nlines").touch()
    with (
        pytest.raises(LocalServiceError, match="SLUICEWAY_DATA_DIR") as error,
        locked_data_folder(tmp_path / "two\nlines"),
    ):
        pass
    assert "\n" not in str(error.value)
