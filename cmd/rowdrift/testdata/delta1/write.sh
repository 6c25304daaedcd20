#!/bin/sh
# How the first release that wrote Delta tables wrote the sample here.
# Never write it again: TestDeltaOfTheFirstFormGoesOn holds every later release to it.
set -eu
load() { printf 'id,city,land\n1,Oslo,NO\n%s\n' "$2" | rowdrift sync - 'history?format=delta&partition-by=land' -k id --type id=integer --scd 2 --surrogate-key n --as-of "$1"; }

load 2026-01-01 2,Rome,IT
load 2026-03-01 2,Rome,IT
load 2026-04-01 2,Graz,
