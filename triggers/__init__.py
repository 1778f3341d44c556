"""Pure decisions: which images to inject, and whether a rollout is due."""
