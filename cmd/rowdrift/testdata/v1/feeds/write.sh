#!/bin/sh
# How the first release wrote windows.db, from feeds whose positions, times or NULLs it read otherwise.
# Never write it again: script/storedfeeds.txtar holds every later release to it.
set -eu
for feed in spanner.jsonl oracle.jsonl mysql.jsonl sqlserver.csv; do
	rowdrift apply $feed "windows.db#${feed%.*}" -k id
done
