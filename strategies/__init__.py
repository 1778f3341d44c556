"""Pure decisions: the next step of a rollout."""
