from strategies.progress import MAX_JOURNAL_LINES, PodLine, Progress


def test_a_line_announces_its_pod_whatever_it_says_and_until_it_is_dropped():
    progress = (
        Progress()
        .noting(1, "first")
        .noting(2, "anything", point="pre")
        .noting(3, "--> mid: Running hook pod")
    )
    assert progress.announced_pods == (PodLine(1, "pre"),)
    later = progress.noting(4, *["filler"] * MAX_JOURNAL_LINES).noting(5, "again", point="post", retry=True)
    assert later.announced_pods == (PodLine(MAX_JOURNAL_LINES + 3, "post", retry=True),)


def test_a_point_that_names_no_pod_of_ours_is_skipped():
    assert Progress(pod_lines=(PodLine(0, "a/b c"), PodLine(1, "pre"))).announced_pods == (PodLine(1, "pre"),)
