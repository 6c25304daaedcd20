#!/usr/bin/env bash
# Counts the instructions that the scanner takes for a row on each processor, under QEMU.
#
# QEMU logs each instruction that it runs in package record and in the byte searches that it calls.
# A count is the difference between two runs of BenchmarkRow, so that setting up does not count.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
rows=200

# traced EMULATOR ADDRESSES JOB ROWS. QEMU 8 renamed the first variable to the second.
traced() {
	QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 "$1" -cpu max -d exec,nochain -dfilter "$2" "$folder/test" \
		-test.run '^$' -test.bench "Row/^$3\$" -test.benchtime "$4x" 2>&1 | grep -c '^Trace'
}

# count NAME GOARCH TAGS EMULATOR
count() {
	local addresses job
	GOOS=linux GOARCH=$2 go test -vet=off -c -tags "$3" -o "$folder/test" ./internal/record
	addresses=$(go tool nm -size "$folder/test" |
		awk '$3 ~ /^[Tt]$/ && $2 > 0 && $4 ~ /internal\/record\.|^bytes\.Count|bytealg\.(IndexByte|Count)|^(indexbyte|count|countbyte)body/ { print "0x" $1 "+" $2 }' |
		paste -sd,)
	printf '| %s |' "$1"
	for job in key cells quoted compare classify; do
		printf ' %d |' $((($(traced "$4" "$addresses" $job $((rows + 100))) - $(traced "$4" "$addresses" $job 100) + rows / 2) / rows))
	done
	echo
}

echo '| Path | Split to the key | Split all cells | Split quoted cells | Compare 20 cells | Classify |'
echo '|---|---|---|---|---|---|'
count 'arm64, NEON' arm64 '' qemu-aarch64
count 'arm64, portable' arm64 purego qemu-aarch64
count 'amd64, AVX2' amd64 '' qemu-x86_64
count 'amd64, portable' amd64 purego qemu-x86_64
