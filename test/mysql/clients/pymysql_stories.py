"""Usage: pymysql_stories.py STORY LOGIN_AS_JSON. Prints the story's outcome as JSON."""

import json
import sys
import tempfile

import pymysql


def connect(**options):
    return pymysql.connect(**json.loads(sys.argv[2]), **options)


def rows(connection, sql, values=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()


def transactions():
    # PyMySQL turns autocommit off as it connects. There are more clients here than server connections.
    clients = [connect() for _ in range(4)]
    for n, client in enumerate(clients):
        rows(client, "INSERT INTO notes (n) VALUES (%s)", [n])
        client.commit() if n % 2 else client.rollback()
        client.ping(reconnect=False)
    return [rows(clients[0], "SELECT n FROM notes ORDER BY n"), clients[1].get_autocommit()]


def escaping():
    # It chooses how to escape by the status flags of the last reply.
    plain, strict = connect(autocommit=True), connect(autocommit=True, sql_mode="NO_BACKSLASH_ESCAPES")
    return [rows(client, "SELECT %s FROM items WHERE id = 1", ["a\\'é"])[0][0] for client in (strict, plain, strict)]


def procedures():
    with connect(autocommit=True).cursor() as cursor:
        cursor.execute("CREATE PROCEDURE twice(INOUT n int) BEGIN SELECT n; SET n = n * 2; END")
        cursor.callproc("twice", [21])
        before = cursor.fetchone()
        cursor.execute("SELECT @_twice_0")
        return [before, cursor.fetchone()]


def bulk():
    client = connect(autocommit=True, local_infile=True, cursorclass=pymysql.cursors.SSCursor)
    client.cursor().executemany("INSERT INTO notes (n) VALUES (%s)", range(5000))
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{n}\n" for n in range(5000, 10000))
        file.flush()
        rows(client, "LOAD DATA LOCAL INFILE %s INTO TABLE notes (n)", [file.name])
    return sum(n for (n,) in rows(client, "SELECT n FROM notes"))


def errors():
    client = connect(autocommit=True)
    try:
        rows(client, "INSERT INTO items (id, name) VALUES (1, 'again')")
    except pymysql.IntegrityError as error:
        warnings = client.show_warnings()
        client.select_db("information_schema")
        return [error.args[0], warnings[0][1], rows(client, "SELECT database()")[0][0]]


print(json.dumps(globals()[sys.argv[1]]()))
