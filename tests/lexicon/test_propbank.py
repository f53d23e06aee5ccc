import io
import shutil
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from annotary import InputError
from annotary.lexicon import propbank
from annotary.lexicon.propbank import load_lexicon
from annotary.models.cache import Cache
from benchmarks.corpora import FRAMES
from tests.support import frame_files, needs_corpora, saved


@pytest.mark.parametrize("packing", [None, "zip", "xztar"])
def test_a_malformed_file_is_named_and_the_rest_load(packing, caplog):
    folder = frame_files()
    saved("frames/bad.xml", "<frameset>\n<role></role></role>\n</frameset>")
    lexicon = load_lexicon(Path(shutil.make_archive("a", packing, folder)) if packing else folder)
    assert lexicon.rolesets["give.01"].roles == {"0": "giver", "1": "thing given", "2": "receiver"}
    assert "bad.xml: mismatched tag: line 2" in caplog.text


def test_a_phrasal_sense_needs_its_particle():
    lexicon = load_lexicon(frame_files())
    assert lexicon.senses("give", ["it"]) == ["give.01"]
    assert lexicon.senses("give", ["it", "up"]) == ["give.01", "give.08"]


def test_entities_are_never_expanded(caplog):
    folder = frame_files()
    entity = '<!DOCTYPE frameset [<!ENTITY x "y">]>'
    saved(
        "frames/x.xml",
        f'{entity}<frameset><predicate><roleset id="&x;.01"/></predicate></frameset>',
    )
    assert "y.01" not in load_lexicon(folder).rolesets
    assert "x.xml" in caplog.text


def test_frames_are_indexed_once_and_again_when_they_change(monkeypatch):
    folder, cache, parsed = frame_files(), Cache(Path("cache.sqlite")), []
    parse = propbank._parse
    monkeypatch.setattr(propbank, "_parse", lambda data: parsed.append(1) or parse(data))
    assert load_lexicon(folder, cache).rolesets == load_lexicon(folder, cache).rolesets
    assert len(parsed) == 1
    saved("frames/other.xml", "<frameset/>")
    load_lexicon(folder, cache)
    cache.close()
    assert len(parsed) == 3


@pytest.mark.parametrize("name", ["absent", "a.txt"])
def test_what_holds_no_frames_is_refused(name):
    saved("a.txt", "Hello")
    with pytest.raises(InputError, match="annotary frames"):
        load_lexicon(Path(name))


def test_an_oversized_member_is_refused():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.xml", b" " * (propbank.MAX_FILE_BYTES + 1))
    with pytest.raises(InputError, match="limit"):
        load_lexicon(Path(saved("a.zip", data.getvalue())))


def test_the_download_is_kept_only_if_it_holds_frames(cli, tmp_path):
    shutil.make_archive("release", "zip", frame_files())
    saved("page.html", "Please log in.")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        command = f"frames --url http://127.0.0.1:{server.server_port}"
        assert "2 rolesets" in cli(f"{command}/release.zip").stderr
        assert "404" in cli(f"{command}/absent.zip", status=2).stderr
        assert "no archive" in cli(f"{command}/page.html", status=2).stderr
        server.shutdown()
    assert "give.01" in load_lexicon(Path("propbank-frames.zip")).rolesets


@needs_corpora
@pytest.mark.parametrize("release", ["v2.1.5", "v3.1", FRAMES.name])
def test_the_three_layouts(release):
    lexicon = load_lexicon(FRAMES.with_name(release))
    assert lexicon.rolesets["break.01"].roles["1"] == "thing broken"
    assert "break.01" in lexicon.senses("break")
    assert release != FRAMES.name or len(lexicon.rolesets) == 11197
