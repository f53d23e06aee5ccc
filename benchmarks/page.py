"""The page of 10,000 CoNLL sentences in Chromium, which must be on the PATH."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

from annotary import read, view
from benchmarks.corpora import CONLL_TRAIN


@contextmanager
def timed(step: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    print(f"{step}: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    documents = list(islice(read(CONLL_TRAIN), 10_000))
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        with timed("write"):
            view(documents, path := Path(folder, "page.html"))
        print(f"{path.stat().st_size / 1e6:.0f} MB")
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page()
        with timed("open"):
            page.goto(path.as_uri())
            expect(page.locator("#count")).to_have_text("10,000 of 10,000 documents")
        with timed("search"):
            page.fill("#search", "london")
            expect(page.locator("article").first).to_contain_text("london", ignore_case=True)
