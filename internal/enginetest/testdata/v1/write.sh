#!/bin/sh
# How the first release wrote the samples here, given the URL of an empty PostgreSQL database.
# Never write them again: stored_test.go holds every later release to them.
set -eu

psql "$1" -c "CREATE TABLE s (id integer PRIMARY KEY, v text); INSERT INTO s VALUES (1, 'a')"
rowdrift sync "$1#s" followed.db#t --by log --scd 2
rowdrift subscription create s "$1#s" --by log --state subscribed.db
psql "$1" -c "UPDATE s SET v = 'b'"
rowdrift subscription extend s --state subscribed.db
rowdrift sync "$1#s" followed.db#t --by log --scd 2
