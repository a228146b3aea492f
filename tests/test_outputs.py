import pytest

from bss import InputError
from bss.outputs import publishing


def publish(folder, *names, **options):
    with publishing(folder, r"part_\d\.txt", **options) as scratch:
        for name in names:
            (scratch / name).write_text("new")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failure_leaves_nothing(tmp_path, failure):
    with pytest.raises(failure), publishing(tmp_path / "a" / "b", ".*") as scratch:
        (scratch / "half").write_text("")
        raise failure
    assert not contents(tmp_path)


def test_earlier_results_are_kept_or_replaced_whole(tmp_path):
    before = {"part_1.txt": "old", "part_2.txt": "old", "notes.txt": "mine"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="--overwrite"):
        publish(tmp_path, "part_1.txt")
    with pytest.raises(InputError, match="would replace the input"):
        publish(tmp_path, "part_1.txt", overwrite=True, inputs=[tmp_path / "part_2.txt"])
    with pytest.raises(InputError, match="in the way"):
        publish(tmp_path, "a.txt", "notes.txt", overwrite=True)
    assert contents(tmp_path) == before
    publish(tmp_path, "part_1.txt", overwrite=True)
    assert contents(tmp_path) == {"part_1.txt": "new", "notes.txt": "mine"}
