import json

from annotary import read
from tests.server import items_of, look_up, sheet
from tests.support import links, saved


def test_runs_add_layers_to_each_others_output(cli, server):
    def script(body):
        items = items_of(body)
        return sheet(["lives in" if "→" in x else "X" for x in items]) if items else look_up(body)

    server.script = script
    saved("a.txt", "Ada moved to Oslo.")
    saved("t.toml", 'task = "relations"\n[arguments]\n"lives in" = ["person", "place"]\n')
    cli("run entities a.txt --labels person,place -o 1.jsonl", server.flags)
    cli("run t.toml 1.jsonl --given entities -o 2.jsonl", server.flags)
    cli("run pos 2.jsonl -o 3.jsonl", server.flags)
    (document,) = read("3.jsonl")
    assert document.annotated == ("entities", "relations", "pos")
    assert links(document) == [("Ada", "lives in", "Oslo")]
    shown = cli("convert 3.jsonl - --to terminal").stdout
    assert all(x in shown for x in ("[Ada | person]", "Ada —lives in→ Oslo", "moved/X"))


def test_eval_and_score_on_a_table_of_ones_own(cli, server):
    server.script = lambda _: "spam"
    saved("a.csv", "body,junk\nWin now,1\nLunch?,0\n")
    columns = "--text-column body --label-column junk --label-map 1=spam,0=ham"
    ran = cli(f"eval classify a.csv {columns} -o out.jsonl --json", server.flags)
    assert json.loads(ran.stdout)["scores"]["confusion"] == {
        "ham": {"spam": 1},
        "spam": {"spam": 1},
    }
    assert "accuracy 50.00" in cli(f"score classify a.csv out.jsonl {columns}").stdout


def test_a_run_that_cannot_work_stops_before_any_request(cli, server):
    assert "--query" in cli("run qa --text Hello", server.flags, status=2).stderr
    assert 'no setting "nested"' in cli("run pos --nested --text Hi", server.flags, status=2).stderr
    assert server.requests == []
