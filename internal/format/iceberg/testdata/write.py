"""Has pyiceberg write the tests' tables: write.py FOLDER, or write.py URL for SeaweedFS's catalog.

TestLakePyiceberg runs this, and with UPDATE_SCRIPTS=1 keeps the tables in pyiceberg.zip.
"""

import os
import sys
import uuid
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record
from pyiceberg import types as t

place = sys.argv[1]
is_remote = place.startswith("http://")
if is_remote:
    catalog = RestCatalog("test", uri=place, prefix="ice", warehouse="s3://ice/", **{
        "s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"],
        "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"], "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
    })
else:
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse="file://" + place)
catalog.create_namespace("db")


def create(name, columns, **properties):
    fields = [t.NestedField(i + 1, column, kind) for i, (column, kind) in enumerate(columns.items())]
    return catalog.create_table("db." + name, Schema(*fields), properties=properties)


def append(table, *rows, branch="main"):
    schema = table.schema().as_arrow()
    table.append(pa.Table.from_pylist([dict(zip(schema.names, row)) for row in rows], schema), branch=branch)


def tag(table, name):
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, name).commit()


# Each type has a name, a type and a value.
PRIMITIVES = [
    ("boolean", t.BooleanType(), True),
    ("int", t.IntegerType(), -(2**31)),
    ("long", t.LongType(), 2**63 - 1),
    ("float", t.FloatType(), 0.1),
    ("double", t.DoubleType(), 0.1),
    ("decimal", t.DecimalType(9, 2), Decimal("-12.30")),
    ("wide", t.DecimalType(38, 10), Decimal("1234567890123456789012345678.0123456789")),
    ("date", t.DateType(), date(1969, 12, 31)),
    ("time", t.TimeType(), time(23, 59, 58, 1)),
    ("timestamp", t.TimestampType(), datetime(1969, 12, 31, 23, 59, 59, 999999)),
    ("timestamptz", t.TimestamptzType(), datetime(2026, 1, 31, 18, tzinfo=timezone.utc)),
    ("string", t.StringType(), 'a,"b" é'),
    ("uuid", t.UUIDType(), uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")),
    ("fixed", t.FixedType(2), b"\x00\xff"),
    ("binary", t.BinaryType(), b"\x01"),
]
TYPES = {"id": t.LongType()} | {name: kind for name, kind, _ in PRIMITIVES}


def types():
    table = create("types", TYPES)
    append(table, [1] + [v.bytes if name == "uuid" else v for name, _, v in PRIMITIVES], [2])


def partitions():
    """As after a migration from Hive, the files lack the partition columns. They have no ids either."""
    table = create("partitions", TYPES)
    with table.update_spec() as spec:
        for name, _, _ in PRIMITIVES:
            spec.add_field(name, IdentityTransform())
    stored = {"date": -1, "time": 86398000001, "timestamp": -1, "timestamptz": 1769882400000000}
    values = [stored.get(name, v) for name, _, v in PRIMITIVES]
    with table.transaction() as transaction:
        transaction.set_properties({"schema.name-mapping.default": table.schema().name_mapping.model_dump_json()})
        with transaction.update_snapshot().fast_append() as snapshot:
            for key, partition in (1, values), (2, [None] * len(values)):
                path = f"{table.location()}/{key}.parquet"
                pq.write_table(pa.table({"id": [key]}), path)
                file = DataFile.from_args(
                    content=0, file_path=path, file_format="PARQUET", partition=Record(*partition),
                    record_count=1, file_size_in_bytes=len(table.io.new_input(path)),
                )
                file.spec_id = table.spec().spec_id
                snapshot.append_data_file(file)


def evolved():
    point = t.StructType(t.NestedField(20, "x", t.IntegerType()), t.NestedField(21, "y", t.IntegerType()))
    item = t.StructType(t.NestedField(23, "sku", t.StringType()))
    score = t.StructType(t.NestedField(26, "n", t.FloatType()))
    table = create("evolved", {
        "id": t.IntegerType(), "a": t.StringType(), "b": t.StringType(), "note": t.StringType(), "ratio": t.FloatType(),
        "price": t.DecimalType(5, 2), "point": point, "items": t.ListType(22, item), "scores": t.MapType(24, t.StringType(), 25, score),
    })
    append(table, [1, "a1", "b1", "dropped", 0.1, Decimal("1.50"), {"x": 1, "y": 2}, [{"sku": "s"}], [("k", {"n": 0.5})]])
    tag(table, "before")
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "idle").commit()
    with table.update_schema() as schema:
        schema.rename_column("a", "swap").delete_column("note").delete_column(("point", "y"))
        schema.update_column("id", t.LongType()).update_column("ratio", t.DoubleType()).update_column("price", t.DecimalType(20, 2))
        schema.rename_column(("items", "element", "sku"), "code").rename_column(("scores", "value", "n"), "m")
    table.update_schema().rename_column("b", "a").rename_column(("point", "x"), "east").commit()
    with table.update_schema() as schema:
        schema.rename_column("swap", "b").add_column("note", t.StringType()).add_column(("point", "y"), t.IntegerType())
    table.update_schema().move_first("price").commit()
    append(table, [Decimal("123456789.00"), 2**40, "b2", "a2", 0.1, {"east": 3, "y": 4}, [], [], "added"])


def defaults():
    table = create("defaults", {"id": t.LongType()})
    append(table, [1])
    with table.update_schema() as schema:
        for name, kind, v in PRIMITIVES:
            schema.add_column(name, kind, default_value=v)
    append(table, [2])


def imported():
    """Format version 1, with a file that has no ids."""
    point = t.StructType(t.NestedField(10, "x", t.LongType()))
    table = create("imported", {"id": t.LongType(), "name": t.StringType(), "points": t.ListType(9, point, False)}, **{"format-version": "1"})
    path = table.location() + "/plain.parquet"
    pq.write_table(pa.table({"points": [[{"x": 5}]], "name": ["Ann"], "id": [1]}), path)
    table.add_files([path])
    table.update_schema().rename_column("name", "title").rename_column(("points", "element", "x"), "east").commit()
    append(table, [2, "Bo", []])


def orders():
    """The names of its folders need escapes."""
    table = create("orders", {"id": t.LongType(), "city": t.StringType()})
    table.update_spec().add_identity("city").commit()
    append(table, [1, "a%b"], [2, "c/d"], [3, "c/d"])
    tag(table, "monday")
    table.delete("id = 2")
    append(table, [4, "e"])
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    append(table, [5, "e"], branch="audit")


create("empty", {"id": t.LongType()})
orders()
if not is_remote:
    for write in types, partitions, evolved, defaults, imported:
        write()
