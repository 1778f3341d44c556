from controller.gateway import tables


def test_a_streams_row_lists_its_newest_tags_first():
    tags = [{"tag": f"release-{n}", "items": [{"created": f"1970-01-01T00:0{n}:00Z"}]} for n in range(6)]
    stream = {"spec": {}, "status": {"dockerImageRepository": "r/web", "tags": tags}}
    listed = "release-5,release-4,release-3,release-2 + 2 more..."
    assert tables.STREAMS.cells(stream, 420) == ["r/web", listed, "2 minutes ago"]
