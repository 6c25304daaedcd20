#!/bin/sh
# How the first release wrote policies.db, whose targets have state without the fields of later releases.
# Never write it again: script/upgraded.txtar holds every later release to it.
set -eu
printf 'id,v\n1,a\n2,b\n3,c\n' >three.csv
printf 'id,v\n1,a\n' >one.csv
printf 'id,v\n1,c\n' >march.csv
for policy in apply ignore flag; do
	rowdrift sync three.csv policies.db#t_$policy -k id --deletes $policy
done
rowdrift sync one.csv policies.db#dated -k id --scd 2 --as-of 2026-01-01
rowdrift sync march.csv policies.db#dated --scd 2 --as-of 2026-03-01
rowdrift sync one.csv policies.db#clocked -k id --scd 2
sqlite3 policies.db "CREATE TABLE adopted (id TEXT, v TEXT, valid_from TEXT, valid_to TEXT); INSERT INTO adopted VALUES ('1', 'a', '2026-01-01', '9999-12-31')"
rowdrift sync one.csv policies.db#adopted -k id --scd 2
rowdrift sync policies.db#t_apply policies.db#followed --by column:id --type id=integer
rm three.csv one.csv march.csv
