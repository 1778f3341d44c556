"""What a person runs: the CLI, manifest conversion and the sandbox."""
