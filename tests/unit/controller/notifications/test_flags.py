import pytest

from controller.notifications.flags import NotifierFlags
from controller.serving import StartupError
from controller.settings import Settings


@pytest.mark.parametrize(
    ("settings", "flag"),
    [
        (Settings(allowed_notifier_hosts=("https://hooks.example.com/path",)), "--allowed-notifier-hosts"),
        (Settings(notifier_ca_file=__file__), "--notifier-ca-file"),
    ],
)
def test_a_bad_flag_stops_the_start_and_is_named(settings, flag):
    with pytest.raises(StartupError, match=flag):
        NotifierFlags.of(settings)
