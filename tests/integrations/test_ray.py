import json
import os
import signal
from pathlib import Path

import psutil
import pyarrow
import pytest
import ray
from pyarrow import parquet

from annotary import Entities, read
from annotary.integrations.ray import annotate_dataset
from annotary.integrations.ray_local import start_local
from tests.server import completion, error, look_up, passage_of
from tests.support import kinds, mentions, saved

ROWS = [{"id": f"n{n}", "text": f"Ada saw Oslo on day {n}.", "stars": n} for n in range(120)]


@pytest.fixture
def local_ray():
    start_local()
    yield
    ray.shutdown()


def workers():
    """The annotating actors of the Ray that this test started."""
    children = psutil.Process().children(recursive=True)
    return [
        x.pid
        for x in children
        if x.status() != psutil.STATUS_ZOMBIE and "MapWorker" in " ".join(x.cmdline())
    ]


def test_a_killed_actor_loses_no_row_and_a_rerun_does_only_what_failed(cli, server):
    killed = []

    def script(body):
        if len(server.requests) >= 40 and not killed:
            killed.append(workers()[0])
            os.kill(killed[0], signal.SIGKILL)
        return error(400) if passage_of(body).endswith(" 7.") else look_up(body)

    server.script = script
    parquet.write_table(pyarrow.Table.from_pylist(ROWS), "in.parquet")
    command = (
        "run entities --ray in.parquet --labels person,place --no-cache",
        server.flags,
        "-o out.parquet",
    )
    cli(*command, status=1)
    documents = list(read("out.parquet"))
    assert (len(killed), [x.meta["stars"] for x in documents]) == (1, list(range(120)))
    assert [x.id for x in documents if kinds(x)] == ["n7"]

    server.script, server.requests = look_up, []
    cli(*command)
    assert all(mentions(x) == [("Ada", "person"), ("Oslo", "place")] for x in read("out.parquet"))
    cli(*command)
    assert server.passages == [ROWS[7]["text"]]


def test_a_local_ray_listens_on_loopback_alone_and_starts_no_usage_module(local_ray):
    processes = [x for x in psutil.Process().children(True) if x.status() != psutil.STATUS_ZOMBIE]
    sockets = (y for x in processes for y in x.net_connections() if y.status == "LISTEN")
    assert {x.laddr.ip.removeprefix("::ffff:") for x in sockets} == {"127.0.0.1"}
    assert not [x for x in processes if "UsageStatsHead" in " ".join(x.cmdline())]


def test_actors_share_one_budget(cli, server):
    server.script = lambda body: completion(look_up(body), usage=(400, 600))
    saved("in.jsonl", ROWS)
    command = (
        "run entities in.jsonl --labels person,place -o out.jsonl --ray --budget 0.5 --price 10,10"
    )
    assert "Cost: $0.4" in cli(command, server.flags, status=3).stderr
    assert (30 < len(server.requests) <= 50, Path("out.jsonl").exists()) == (True, False)


def test_a_dataset_keeps_its_rows_and_columns(server, local_ray):
    rows = [{"id": "a", "body": "Oslo", "photo": b"\xff"}, {"id": "b", "body": None, "photo": b""}]
    settings = {"actors": 1, "base_url": server.url, "cache": False}
    dataset, task = ray.data.from_items(rows), Entities(["place"])
    done = annotate_dataset(dataset, task, "openai:x", text_column="body", **settings).take_all()
    broken = annotate_dataset(dataset, task, "openai:x", **settings).take_all()
    found = {
        x["id"]: (x["photo"], x["failed"], len(json.loads(x["annotary"])["spans"])) for x in done
    }
    assert found == {"a": (b"\xff", False, 1), "b": (b"", False, 0)}
    assert [json.loads(x["annotary"])["errors"][0]["kind"] for x in broken] == ["bad_input"] * 2
