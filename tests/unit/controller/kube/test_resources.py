from controller.kube.resources import CONFIGS


def test_names_stay_inside_their_segment():
    assert CONFIGS.path("..", "a/b?c").endswith("/namespaces/-/deploymentconfigs/a%2Fb%3Fc")
