import json
import subprocess
import sys
from pathlib import Path

import pytest

from annotary import read
from tests.server import error, look_up, passage_of
from tests.support import kinds, mentions

RUN = "run entities --labels person,place"
GOLD = "Ada\tB-PER\nsaw\tO\nOslo\tB-LOC\n\nRome\tB-LOC\nfell\tO\n\nBergen\tB-LOC\n\n"
RENAME = "--label-map PER=person,LOC=place"


@pytest.fixture(autouse=True)
def files(_isolated):
    Path("gold.conll").write_text(GOLD)
    Path("a.txt").write_text("Ada moved to Oslo.")
    Path("reviews.csv").write_text("key,body,stars\nr1,Oslo is nice,4\n")


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_help_imports_no_torch_and_no_sdk(cli):
    result = cli("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"torch", "transformers", "openai", "huggingface_hub"})
    assert "convert" in result.stdout


def test_results_go_to_stdout_and_the_summary_to_stderr(cli, server):
    result = cli(RUN, "a.txt - --text Bergen", server.flags, stdin="🎉 Oslo")
    found = [[(s["text"], s["start"]) for s in record["spans"]] for record in records(result)]
    assert found == [[("Bergen", 0)], [("Ada", 0), ("Oslo", 13)], [("Oslo", 2)]]
    assert records(result)[0]["provenance"][0]["model"] == "openai:scripted"
    assert "3 documents" in result.stderr


def test_columns_guidelines_descriptions_and_parameters(cli, server):
    Path("rules.txt").write_text("Skip rivers.")
    flags = "--text-column body --id-column key --instructions rules.txt --param top_p=0.5"
    labels = ["--labels", "person,place=a town"]
    (record,) = records(cli("run entities reviews.csv", labels, flags, server.flags))
    assert (record["id"], record["meta"]) == ("r1", {"stars": "4"})
    system = server.requests[0]["messages"][0]["content"]
    assert "Skip rivers." in system
    assert "place: a town" in system
    assert server.requests[0]["top_p"] == 0.5


def test_one_failure_loses_nothing_and_a_rerun_sends_only_that(cli, server):
    Path("ten.jsonl").write_text("".join(f'{{"text": "Oslo {n}"}}\n' for n in range(1, 11)))
    server.script = lambda body: error(503) if "7" in passage_of(body) else look_up(body)
    result = cli(RUN, "ten.jsonl -o out.jsonl", server.flags, status=1)
    assert "ten.jsonl:7" in result.stderr
    assert [kinds(d) for d in read("out.jsonl")] == [*[[]] * 6, ["request_failed"], *[[]] * 3]

    server.script, server.requests = look_up, []
    cli(RUN, "ten.jsonl -o out.jsonl", server.flags)
    assert server.passages == ["Oslo 7"]
    assert [mentions(d) for d in read("out.jsonl")] == [[("Oslo", "place")]] * 10


def test_eval_and_score_agree(cli, server):
    (report,) = records(cli("eval entities gold.conll --json -o out.conll", RENAME, server.flags))
    assert (report["metric"], report["documents"], report["failed"]) == ("strict F1", 3, 0)
    assert report["score"] == pytest.approx(600 / 7)
    assert records(cli("score entities gold.conll out.conll --json", RENAME)) == [report]
    assert "85.71" in cli("score entities gold.conll out.conll", RENAME).stdout


@pytest.mark.parametrize("choice", ["--limit 2", "--sample 2 --seed 5"])
def test_part_of_a_file_is_chosen_alike_by_eval_and_score(cli, server, choice):
    report = records(
        cli("eval entities gold.conll --json -o p.jsonl", choice, RENAME, server.flags)
    )
    assert report[0]["documents"] == len(server.requests) == 2
    assert records(cli("score entities gold.conll p.jsonl --json", choice, RENAME)) == report


def test_a_failed_document_counts_as_wrong(cli, server):
    server.script = lambda _: "No idea."
    (report,) = records(cli("eval entities gold.conll --json", server.flags, status=1))
    assert (report["score"], report["failed"]) == (0, 3)


def test_one_file_with_both_tags_is_scored_by_the_named_rule(cli):
    Path("both.txt").write_text("New B-LOC I-LOC\nYork I-LOC I-LOC\n")
    (report,) = records(cli("score entities both.txt --json"))
    assert (report["score"], report["scores"]["tag_rule"]) == (100, "conlleval")


def test_convert_there_and_back(cli):
    cli("convert gold.conll gold.jsonl")
    assert cli("convert gold.jsonl - --to conll").stdout == GOLD


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            f"{RUN} reviews.csv",
            'reviews.csv has no column "text". Its columns are key, body, stars',
        ),
        (f"{RUN} missing.txt", "missing.txt cannot be read"),
        (f"{RUN} a.txt broken.jsonl", "broken.jsonl, line 2"),
        (f"{RUN} a.txt -o a.txt --to jsonl", "also an input"),
        (f"{RUN} a.txt -o nowhere/out.jsonl", "cannot be written"),
        (f"{RUN} a.txt -o out.docx", "no output format"),
        (f"{RUN} a.txt --param top_p", "KEY=VALUE"),
        (RUN, "no input"),
        ("run entities a.txt", "no labels"),
        ("run entities a.txt --labels a=one,b", "rest of a description"),
        ("run poems a.txt", 'no task "poems"'),
        ("eval entities gold.conll --labels person", 'gold.conll has no label "person"'),
        ("eval entities gold.conll --labels pers", 'Did you mean "PER"?'),
        (f"{RUN} latin.txt", "latin.txt, line 1: This is not utf-8 text"),
        ("eval entities a.txt", "a.txt holds no annotated entities"),
    ],
)
def test_bad_input_gets_one_message_and_costs_nothing(cli, server, command, message):
    Path("broken.jsonl").write_text('{"text": "Oslo"}\n{"text"\n')
    Path("latin.txt").write_bytes("Müller left Oslo.".encode("cp1252"))
    result = cli(command, server.flags, status=2)
    assert message in result.stderr
    assert (len(result.stderr.splitlines()), result.stdout, server.requests) == (1, "", [])
    assert Path("a.txt").read_text() == "Ada moved to Oslo."


def test_a_text_in_place_of_a_file_is_told_where_it_belongs(cli):
    assert "with --text" in cli(RUN, ["Ada moved to Oslo."], status=2).stderr


def test_likely_slips_are_each_named_once(cli, server):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text(" ")
    Path("notes/out.csv").write_text("text\nOslo\n")
    Path("t.toml").write_text(
        'task = "entities"\nexamples = ["[Oslo](place) and [Bergen](palce)"]\n'
        '[labels]\nplace = "a town"\ninstructions = "Be brief."\n'
    )
    said = cli("run t.toml notes", server.flags).stderr
    slips = (
        "as in out.csv",
        "also have palce",
        '"instructions" is read as one of',
        "1 document had no",
    )
    assert [said.count(slip) for slip in slips] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("annotary run ent", ["entities"]), ("annotary convert a b --to x", ["xlsx"])],
)
def test_the_shell_completes(cli, typed, offered):
    asked = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert cli("--", _ANNOTARY_COMPLETE="complete_bash", **asked).stdout.split() == offered


def test_no_key_gives_the_command_to_type(cli):
    assert "export OPENAI_API_KEY" in cli(RUN, "a.txt --model openai:any", status=2).stderr


def test_a_model_that_does_not_download(cli):
    result = cli(RUN, "a.txt --model local:nobody/nothing", status=2, HF_HUB_OFFLINE="1")
    assert '"nobody/nothing" is not a folder, and could not be downloaded' in result.stderr


def test_a_folder_that_is_no_model(cli):
    assert "could not be loaded" in cli(RUN, "a.txt --model local:.", status=2).stderr


def test_without_the_local_extra_the_error_is_the_command_to_type():
    program = "import sys; sys.modules['torch'] = None; from annotary.cli import main; main()"
    command = [sys.executable, "-c", program, *RUN.split(), "a.txt", "--no-cache"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert 'pip install "annotary[local]"' in result.stderr
