"""The events workload in direct DuckDB SQL, on a folder without the other inputs. It takes DATA and OUT."""

import sys

import duckdb

from benchmarks.peers.duckdb_peer import script

if __name__ == "__main__":
    data, out = (path.replace("'", "''") for path in sys.argv[1:])
    db = duckdb.connect(config={"preserve_insertion_order": False})
    db.execute(f"SET VARIABLE data = '{data}'")
    db.execute(script("events", "direct").replace("'OUT/", f"'{out}/"))
