from controller.images.followers import Followers
from tests.unit.observations import TAG, stored


def test_case_70_a_handover_is_given_only_the_configs_that_follow_the_stream():
    followers, config, lost = Followers(), stored(), []
    key = TAG.namespace, TAG.stream
    followers.listen_for_losses(lost.append)
    followers.config_changed(None, config)
    assert list(followers.configs(key)) == [config.metadata.name]
    assert not followers.configs((TAG.namespace, "other"))
    followers.config_changed(config, None)
    assert (list(followers.configs(key)), lost) == ([], [key])
