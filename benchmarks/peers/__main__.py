"""annotary, spacy-llm and LangExtract on the same weights, sentences and examples.

The peers, the server and each finished run are kept in `peers/`. Delete a run to have it again.
"""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path

from benchmarks.corpora import SMALL_MODEL
from benchmarks.llama import free_port, serving, write_gguf
from benchmarks.peers import systems
from benchmarks.peers.data import CORPORA, Job, job_for
from benchmarks.peers.install import FOLDER, llama_server
from benchmarks.peers.systems import SLOTS, Run
from benchmarks.peers.table import table

CONTEXT = 4096

SYSTEMS: dict[str, Callable[[Job, str, Path], Run]] = {
    "spacy-llm": lambda job, server, _: systems.peer("spacy-llm", job, server),
    "LangExtract": lambda job, server, _: systems.peer("LangExtract", job, server),
    "served": lambda job, server, _: systems.served(job, server),
    "local": lambda job, *_: systems.local(job),
    "student": lambda job, _, folder: systems.student(job, folder),
    "cascade": lambda job, _, folder: systems.cascade(job, folder),
}


def compare(name: str, server: str, options: argparse.Namespace) -> None:
    job = job_for(CORPORA[name], options.size, options.tune)
    folder = FOLDER / f"{name}-{options.size}{'-tune' * options.tune}"
    folder.mkdir(exist_ok=True)
    runs = {}
    for system in options.systems:
        if not (kept := folder / f"{system}.json").exists():
            kept.write_text(json.dumps(SYSTEMS[system](job, server, FOLDER / f"{name}-student")))
        runs[system] = Run(*json.loads(kept.read_text()))
    print(f"\n{name}, for each of {len(job.gold)} sentences\n", *table(job.gold, runs), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--size", type=int, default=60)
    parser.add_argument("--tune", action="store_true", help="use sentences that are not reported")
    options = parser.parse_args()

    FOLDER.mkdir(exist_ok=True)
    if not (weights := FOLDER / "model.gguf").exists():
        write_gguf(SMALL_MODEL, weights)
    server = f"http://127.0.0.1:{(port := free_port())}"
    flags = "-m", weights, "--host", "127.0.0.1", "--port", port, "-t", os.cpu_count()
    with serving([llama_server(), *flags, "-np", SLOTS, "-c", SLOTS * CONTEXT], f"{server}/health"):
        for name in options.corpora:
            compare(name, server, options)


if __name__ == "__main__":
    main()
