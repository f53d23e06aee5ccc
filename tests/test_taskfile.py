from pathlib import Path

import pytest

from annotary import InputError, Recipe
from annotary.questions import Label
from annotary.taskfile import load_task

FILE = """\ufefftask = "entities"\r
instructions = "Leave out titles."
examples = "gold.conll"
[labels]
person = "a human, living or dead"
place = ""
[recipe]
shots = 3
"""


def test_a_task_file_and_flags_that_narrow_it():
    Path("tasks").mkdir()
    Path("tasks/a.toml").write_text(FILE, "utf-8")
    setup = load_task("tasks/a.toml")
    assert setup.task.labels == (Label("person", "a human, living or dead"), Label("place"))
    assert setup.task.instructions == "Leave out titles."
    assert (setup.examples, setup.recipe) == (Path("tasks/gold.conll"), Recipe(shots=3))
    assert load_task("tasks/a.toml", ["person"]).task.labels == setup.task.labels[:1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('task = "entities"\nlabels = [', "not valid TOML"),
        ('labels = ["a"]', "task is not named"),
        ('task = "poems"', 'no task "poems"'),
        ('task = "entities"\nlables = []', 'no setting "lables"'),
        ('task = "entities"\nlabels = 3', "list of names"),
        ('task = "entities"\nversion = 2', "Upgrade"),
        ('task = "entities"\n[recipe]\nshot = 1', 'no setting "shot"'),
        ('task = "entities"\n[recipe]\nshots = "many"', '"shots" is wrong'),
        ('task = "entities"\n[recipe]\nstyle = "xml"', 'no style "xml"'),
    ],
)
def test_a_wrong_task_file_is_explained(content, message):
    Path("a.toml").write_text(content)
    with pytest.raises(InputError, match=rf"a\.toml.*{message}"):
        load_task("a.toml")
