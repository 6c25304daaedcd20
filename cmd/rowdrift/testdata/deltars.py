"""Runs the Python of the scripts' deltars commands, with delta-rs 0.18 or 1.x.

Each line of the input is code as a JSON string. It is answered with what that has printed, and any failure.
"""

import contextlib
import glob
import io
import json
import math
import os
import sys
import traceback
from datetime import datetime, timezone
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

IS_OLD = deltalake.__version__.startswith("0.")
# The later versions have no other writer.
IN_RUST = {"engine": "rust"} if IS_OLD else {}


def read(path, **options):
    return DeltaTable(path).to_pyarrow_table(**options)


def query(path, sql):
    """Reads through DataFusion, which only the later versions let Python do. The table is called t."""
    return pa.table(deltalake.QueryBuilder().register("t", DeltaTable(path)).execute(sql).read_all())


def texts(table):
    """The rows in order, in a form in which NaN equals itself and the two zeros differ."""
    return sorted(repr(sorted(row.items())) for row in table.to_pylist())


def holds(path, expected):
    """Fails unless each of delta-rs's readers finds just those rows."""
    for table in [read(path)] + ([] if IS_OLD else [query(path, "select * from t")]):
        got, want = texts(table.select(expected.column_names).cast(expected.schema)), texts(expected)
        assert got == want, f"{path} has {sorted(set(got) - set(want))}, and lacks {sorted(set(want) - set(got))}"


def show(path, columns):
    """Prints all rows on one line."""
    rows = read(path).select(columns.split(",")).to_pylist()
    text = lambda cell: "" if cell is None else str(cell)[:10] if isinstance(cell, datetime) else str(cell)
    print(" / ".join(sorted(",".join(map(text, row.values())) for row in rows)))


def set_properties(path, properties):
    """Commits them by hand, since 0.18 cannot."""
    table = DeltaTable(path)
    old = table.metadata()
    metadata = {
        "id": old.id, "format": {"provider": "parquet", "options": {}}, "schemaString": table.schema().to_json(),
        "partitionColumns": old.partition_columns, "configuration": {**old.configuration, **properties},
    }
    with open(f"{path}/_delta_log/{table.version() + 1:020}.json", "x") as commit:
        print(json.dumps({"metaData": metadata}), file=commit)


def drop_commits(path):
    """Deletes the commits before the last checkpoint, so that a reader has only that to go by."""
    last = max(glob.glob(path + "/_delta_log/*.checkpoint.parquet"))
    for name in glob.glob(path + "/_delta_log/0*"):
        if name < last:
            os.remove(name)


def vacuum(path):
    options = {} if IS_OLD else {"full": True}
    assert DeltaTable(path).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, **options)


def serve():
    for line in sys.stdin:
        output, failure = io.StringIO(), ""
        try:
            with contextlib.redirect_stdout(output):
                exec(json.loads(line), globals())
        except BaseException:  # A panic in Rust is no Exception.
            failure = traceback.format_exc()
        print(json.dumps({"Output": output.getvalue(), "Failure": failure}), flush=True)


serve()
