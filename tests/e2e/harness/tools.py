"""Programs from conda-forge that only tests need."""

from rollkeeper.sandbox import programs

HELM_3 = {"kubernetes-helm": "3.19.0"}
# Argo CD's interpreter is one of Lua 5.1.
ARGO_RULES = {"lua": "5.1.5", "jq": "1.7.1"}
TRAEFIK = {"traefik": "3.7.1"}
COSIGN = {"cosign": "3.0.4"}


def helm_3():
    return programs.install(HELM_3) / "helm"


def argo_rules(program):
    return programs.install(ARGO_RULES) / program


def traefik():
    return programs.install(TRAEFIK) / "traefik"


def cosign():
    return programs.install(COSIGN) / "cosign"
