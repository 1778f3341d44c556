"""Notifiers: messages about rollouts, delivered at least once.

An *occurrence* is something in a DC's stored state that a message could tell of. The `lookout` finds them in
the caches. The `intake` puts those that a Notifier wants into the outbox in its status, and marks them as
dealt with in the same write. The `courier` sends each message, and only then takes it out of the outbox.
"""
