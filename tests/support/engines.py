"""Real engines, each as a function from what was exported and a frame to the predictions."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import psycopg

ENGINES = ["duckdb", "sqlite", "postgres", "onnx"]
SQL_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "m": "INTERVAL", "O": "TEXT"}


def sql_type(column):
    if column.dtype.kind == "M":
        return "TIMESTAMPTZ" if column.dt.tz else "TIMESTAMP"
    return SQL_TYPES[column.dtype.kind]


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def cell(self, value):
        if pd.isna(value) and (self.dialect == "sqlite" or not isinstance(value, float)):
            return None
        if isinstance(value, pd.Timestamp):
            return value.isoformat(" ") if self.dialect == "sqlite" else value.to_pydatetime()
        if isinstance(value, pd.Timedelta):
            return (
                value / pd.Timedelta("1s") if self.dialect == "sqlite" else value.to_pytimedelta()
            )
        return value

    def fill(self, frame):
        """Missing numbers are NaN in every other row, where the engine has it, and else NULL."""
        frame = frame.assign(place=np.arange(len(frame)))
        names = ['"' + str(name).replace('"', '""') + '"' for name in frame]
        columns = ", ".join(f"{n} {sql_type(frame[c])}" for n, c in zip(names, frame, strict=True))
        self.connection.execute("DROP TABLE IF EXISTS rows")
        self.connection.execute(f"CREATE TABLE rows ({columns})")
        numeric = [dtype.kind == "f" for dtype in frame.dtypes]
        rows = [
            [
                None if pd.isna(value) and (i % 2 or not number) else self.cell(value)
                for value, number in zip(row, numeric, strict=True)
            ]
            for i, row in enumerate(frame.astype(object).to_numpy().tolist())
        ]
        marks = f"({', '.join(['%s' if self.dialect == 'postgres' else '?'] * len(names))})"
        values = ", ".join([marks] * len(rows))
        self.connection.execute(f"INSERT INTO rows VALUES {values}", sum(rows, []))  # noqa: RUF017

    def select(self, expression):
        # PostgreSQL fills gaps in earlier pages. The others must keep the order by themselves.
        order = "ORDER BY place" * (self.dialect == "postgres")
        found = self.connection.execute(f"SELECT {expression} FROM rows {order}").fetchall()
        return np.array([np.nan if value is None else value for (value,) in found])

    def predict(self, model, frame, type="response", scores=None):
        self.fill(frame)
        found = [self.select(model.to_sql(self.dialect, type, score=s)) for s in scores or [None]]
        return np.column_stack(found) if scores else found[0]


class Runtime:
    dialect = "onnx"

    def predict(self, model, frame, type="response", scores=None):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model.to_onnx(type).SerializeToString(), options)
        feed = {}
        for wanted in session.get_inputs():
            column = frame[wanted.name]
            if wanted.type == "tensor(string)":
                labels = [f"{v:g}" if isinstance(v, float) else str(v) for v in column]
                feed[wanted.name] = np.where(column.isna(), "", labels).astype(object)
                continue
            if column.dtype.kind == "M":
                column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
            if column.dtype.kind == "m":
                column = column / pd.Timedelta(1, "s").as_unit("s")
            feed[wanted.name] = column.to_numpy(float, na_value=np.nan)
        return session.run(None, feed)[0]


def find_initdb():
    installed = Path("/usr/lib").glob("postgresql/*/bin/initdb")
    return shutil.which("initdb") or max(installed, default=None)


def start_postgres(stack):
    """A private server, which listens only on a socket in its own temporary folder."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    if user:
        shutil.chown(folder, user)

    def run(program, *arguments):
        command = [
            Path(find_initdb()).resolve().with_name(program),
            "-D",
            folder / "data",
            *arguments,
        ]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", "tester")
    options = f"-k {folder} -c listen_addresses= -c fsync=off"
    run("pg_ctl", "start", "--wait", "-l", folder / "log", "-o", options)
    stack.callback(run, "pg_ctl", "stop", "--wait", "-m", "immediate")
    return psycopg.connect(host=str(folder), user="tester", dbname="postgres", autocommit=True)


@contextmanager
def started(name):
    if name == "onnx":
        yield Runtime()
        return
    with ExitStack() as stack:
        if name == "postgres":
            connection = start_postgres(stack)
        elif name == "duckdb":
            connection = duckdb.connect(config={"threads": 1})
        else:
            connection = sqlite3.connect(":memory:")
        yield Database(name, stack.enter_context(closing(connection)))
