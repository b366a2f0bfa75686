import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="session")
def running_editor():
    editor = Editor()
    yield editor
    editor.quit()


@pytest.fixture
def editor(running_editor):
    yield running_editor
    for file in list(running_editor.texts):
        running_editor.close(file)
    assert running_editor.complaints == []


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a b é.fold"
