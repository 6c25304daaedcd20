#!/usr/bin/env bash
# Counts the instructions that the scanner takes for a row on each processor. QEMU runs BenchmarkRow
# one instruction at a time, and logs those of package record and of the byte searches that it calls.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
rows=100

# count NAME GOARCH TAGS EMULATOR
count() {
	local addresses
	GOOS=linux GOARCH=$2 go test -vet=off -c -tags "$3" -o "$folder/test" ./internal/record
	addresses=$(go tool nm -size "$folder/test" |
		awk '$3 ~ /^[Tt]$/ && $2 > 0 && $4 ~ /internal\/record\.|^bytes\.Count|bytealg\.(IndexByte|Count)|^(indexbyte|count|countbyte)body/ { print "0x" $1 "+" $2 }' |
		paste -sd,)
	printf '| %s |' "$1"
	# QEMU 8 renamed the first variable to the second. A search counts only if it returns to package record.
	QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 "$4" -cpu max -d exec,nochain -dfilter "$addresses" "$folder/test" \
		-test.run '^$' -test.bench Row -test.benchtime "${rows}x" 2>&1 | awk -v rows=$rows '
			/record\.startCounting/ { count = 0; searched = 0; next }
			/Trace .*internal\/record\./ { count += searched + 1; searched = 0; next }
			/Trace / { searched++ }
			/ns\/op/ { printf " %.0f |", count / rows }'
	echo
}

echo '| Path | Split to the key | Split all cells | Split quoted cells | Compare 20 cells | Classify |'
echo '|---|---|---|---|---|---|'
count 'arm64, NEON' arm64 '' qemu-aarch64
count 'arm64, portable' arm64 purego qemu-aarch64
count 'amd64, AVX2' amd64 '' qemu-x86_64
count 'amd64, portable' amd64 purego qemu-x86_64
