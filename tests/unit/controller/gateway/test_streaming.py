from controller.gateway import streaming


async def test_lines_are_whole_however_the_chunks_fall():
    async def chunks():
        for chunk in (b"o", b"n", b"e\n\ntwo\nthr", b"ee", b"\n", b"unfinished"):
            yield chunk

    assert [line async for line in streaming.lines(chunks())] == [b"one", b"two", b"three"]
