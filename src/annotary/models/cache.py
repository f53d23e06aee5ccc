"""Keep every reply in SQLite, so that running a job again resumes it."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from threading import Lock

from platformdirs import user_cache_path
from pydantic import TypeAdapter

from annotary.errors import InputError
from annotary.models.protocol import Model, Reply, Request

_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"anno")
_REPLY = TypeAdapter(Reply)
_TABLES = (
    "CREATE TABLE replies (key TEXT PRIMARY KEY, model TEXT, created REAL, reply TEXT)",
    "CREATE TABLE vectors (key TEXT PRIMARY KEY, vector BLOB)",
    "CREATE TABLE indexes (key TEXT PRIMARY KEY, json TEXT)",
)


class Cache:
    def __init__(self, path: Path | None = None) -> None:
        """`path` is the file, or an existing folder to keep it in."""
        path = path or user_cache_path("annotary") / "cache.sqlite"
        self._path = path / "cache.sqlite" if path.is_dir() else path
        self._lock = Lock()
        with self._using():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def _prepare(self) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for table in _TABLES:
                    self._db.execute(table)
                self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {_VERSION}")
        if self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        if self._db.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
            raise sqlite3.DatabaseError("a newer annotary wrote it")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"{self._path} cannot be used as the cache: {error}. Name another file with "
                "--cache, or use --no-cache."
            ) from error

    def reply(self, key: str) -> Reply | None:
        with self._using():
            row = self._db.execute("SELECT reply FROM replies WHERE key = ?", [key]).fetchone()
        if row is None:
            return None
        return _REPLY.validate_python(json.loads(row[0]))

    def store_reply(self, key: str, model: str, reply: Reply) -> None:
        row = key, model, time.time(), json.dumps(asdict(reply))
        with self._using(), self._db:
            self._db.execute("REPLACE INTO replies VALUES (?, ?, ?, ?)", row)

    def vector(self, key: str) -> bytes | None:
        with self._using():
            row = self._db.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def store_vectors(self, vectors: Mapping[str, bytes]) -> None:
        with self._using(), self._db:
            self._db.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors.items())

    def index(self, key: str) -> str | None:
        with self._using():
            row = self._db.execute("SELECT json FROM indexes WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def store_index(self, key: str, index: str) -> None:
        with self._using(), self._db:
            self._db.execute("REPLACE INTO indexes VALUES (?, ?)", [key, index])

    def close(self) -> None:
        with self._using():
            self._db.close()


class Cached:
    def __init__(self, model: Model, cache: Cache) -> None:
        self.profile = model.profile
        self._model = model
        self._cache = cache

    async def complete(self, request: Request) -> Reply:
        key = request.key(self.profile.identity)
        if (reply := self._cache.reply(key)) is None or not request.usable(reply):
            reply = await self._model.complete(request)
            self._cache.store_reply(key, self.profile.name, reply)
        return reply

    async def close(self) -> None:
        await self._model.close()
        self._cache.close()
