import stat

import pytest

from linkage.pipeline.errors import InputError
from pareia.server import home


def test_each_data_folder_has_a_lasting_secret_of_its_own(tmp_path):
    one, other = (home.make_private(tmp_path / name) for name in ("one", "other"))
    assert home.secret_key(one) == home.secret_key(one) != home.secret_key(other)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (one, *one.iterdir())] == [0o700, 0o600]


def test_a_folder_that_everyone_shares_is_refused_and_left_as_it_is(tmp_path):
    tmp_path.chmod(0o1777)
    with pytest.raises(InputError):
        home.make_private(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


@pytest.mark.parametrize("name", ["deep" * 30, "my data"])
def test_a_deep_or_oddly_named_data_folder_gets_a_plain_socket_path(tmp_path, name):
    socket = home.redis_socket(tmp_path / name)
    assert name not in str(socket)
    assert (
        len(str(socket)) <= home.LONGEST_SOCKET_PATH and stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    )
    socket.parent.rmdir()
