"""The one read model of a DC, for the CLI, `doctor` and the metrics. Pure.

`standing.of` says where a DC stands by its own status. `verdict.judge` starts from that and adds what its
RCs and tags show that the status does not yet. `report` gathers everything that a person is shown.
"""
