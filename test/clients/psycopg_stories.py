"""Runs one story with psycopg and prints its outcome as JSON. Usage: psycopg_stories.py STORY URL"""

import datetime
import decimal
import json
import sys
import uuid

import psycopg

READ = "SELECT name FROM items WHERE id = %s"


def column(cursor):
    return [row[0] for row in cursor]


def pipeline(conn):
    conn.autocommit = True
    with conn.pipeline():
        conn.cursor().executemany("INSERT INTO notes VALUES (%s)", [(n,) for n in range(500)])
        reads = [conn.execute(READ, [n]) for n in (1, 2)]
    try:
        with conn.pipeline():
            conn.execute("DELETE FROM notes")
            conn.execute("SELECT 1/0")
            conn.execute("DELETE FROM items")
    except psycopg.errors.DivisionByZero:
        return [*map(column, reads), column(conn.execute("SELECT count(*) FROM notes"))]


def prepared(conn):
    # A cache this small makes psycopg send DEALLOCATE, and a rollback makes it send DEALLOCATE ALL.
    conn.prepare_threshold = 0
    conn.prepared_max = 2
    total = 0
    with psycopg.connect(sys.argv[2], prepare_threshold=0, autocommit=True) as other:
        for step in range(40):
            total += conn.execute(f"SELECT %s + {step % 4}", [1]).fetchone()[0]
            total += other.execute(f"SELECT %s + {step % 2}", [100]).fetchone()[0]
            conn.rollback() if step % 10 == 9 else conn.commit()
    return total


def binary(conn):
    values = (2**40, 1.5, decimal.Decimal("-1.250"), "é", b"\x00\xff", datetime.date(2020, 1, 2), uuid.UUID(int=7), [1, 2])
    echoed = conn.execute("SELECT " + ", ".join(["%b"] * len(values)), values, binary=True).fetchone()
    conn.commit()
    conn.autocommit = True
    return [echoed == values, [column(conn.execute(READ, [n], binary=True))[0] for n in (1, 2)]]


def copy(conn):
    cursor = conn.cursor()
    with cursor.copy("COPY notes FROM STDIN (FORMAT binary)") as sink:
        sink.set_types(["int4"])
        for n in range(10_000):
            sink.write_row([n])
    conn.commit()
    with cursor.copy("COPY notes TO STDOUT") as source:
        return sum(int(n) for (n,) in source.rows())


def server_cursors(conn):
    with conn.cursor("held", withhold=True, scrollable=True) as cursor:
        cursor.execute("SELECT id FROM items WHERE id > %s ORDER BY id", [1])
        first = cursor.fetchmany(2)
        conn.commit()
        cursor.scroll(-1)
        return [column(first), column(cursor)]


def nested_transactions(conn):
    with conn.transaction():
        conn.execute("INSERT INTO notes VALUES (1)")
        with conn.transaction():
            conn.execute("INSERT INTO notes VALUES (2)")
            raise psycopg.Rollback()
    return column(conn.execute("TABLE notes"))


with psycopg.connect(sys.argv[2]) as connection:
    print(json.dumps(globals()[sys.argv[1]](connection)))
