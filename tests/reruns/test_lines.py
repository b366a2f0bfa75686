"""Line numbers, whole files and written lines in runs with a checkpoint."""

from tests.reruns.projects import Project


def test_only_new_files_are_read_again(tmp_path):
    project = Project(
        tmp_path,
        """
        read lines("{at}/logs", line_number = n) -> reduce by line { last = max(n) } -> write csv("{at}/out/last.csv")
        read files("{at}/docs")
          -> reduce by path { size = sum(length(text)) }
          -> write lines("{at}/sizes.txt") order by size
        """,
        {"logs/1.txt": "a\nb\n", "docs/1.txt": "long\ntext"},
    )
    project.run()
    project.put("logs/2.txt", "c\nc\na\n")
    project.put("docs/2.txt", "")
    assert project.run() == {"logs": 1, "docs": 1}
    assert project.rows() == ["a,3", "b,2", "c,2"]
    assert project.files("sizes") == {"sizes.txt": b"2.txt\n1.txt\n"}
