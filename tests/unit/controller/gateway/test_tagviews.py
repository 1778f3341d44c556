from controller.gateway import tagviews, views


class Counted(dict):
    reads = 0

    def get(self, *args):
        Counted.reads += 1
        return super().get(*args)


def shown(count):
    item = {"image": "sha256:1", "dockerImageReference": "registry.invalid/web@sha256:1"}
    stream = views.show(
        {
            "kind": "ImageStream",
            "metadata": {"name": "web"},
            "spec": {"tags": [{"name": f"v{n}", "annotations": {"n": str(n)}} for n in range(count)]},
            "status": {
                "tags": [{"tag": "empty"}, *({"tag": f"v{n}", "items": [item]} for n in range(count))]
            },
        }
    )
    for part in ("spec", "status"):
        stream[part]["tags"] = [Counted(tag) for tag in stream[part]["tags"]]
    return stream


def test_a_list_has_each_tag_with_an_image_as_it_is_shown_alone():
    assert list(tagviews.stream_tags(shown(3))) == [tagviews.stream_tag(shown(3), f"v{n}") for n in range(3)]


def test_ten_times_the_tags_take_ten_times_the_reads():
    def reads(count):
        stream, before = shown(count), Counted.reads
        assert len(list(tagviews.stream_tags(stream))) == count
        return Counted.reads - before

    assert 0 < reads(2000) <= 10 * reads(200)
