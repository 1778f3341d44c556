"""Keeps what a container printed out of a message, which goes to a third party. Pure."""

import re

from strategies import diagnosis

MAX_CHARS = 500

# A stored sentence quotes a program in three places: after a hook's exit code, in a kubelet's reason for a
# lifecycle handler, and in brackets that hold a pod's event, such as the body of a failed probe. Any bracket
# counts as that, unless it is a pod's name, a percentage or a number of seconds.
_QUOTE = re.compile(r", last output: |(?<=HookError), | \((?!(?:pod [-a-z0-9.]+|[0-9]+[%s])\))")


def one_line(text: str, limit: int) -> str:
    """For a name or a version, in which `secret:1.2` is no credential."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:limit]).split())


def without_output(sentence: str) -> str:
    """One bounded line, which ends where the first quotation would begin."""
    return diagnosis.clean(_QUOTE.split(sentence[: 4 * MAX_CHARS], maxsplit=1)[0], MAX_CHARS)
