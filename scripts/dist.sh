#!/usr/bin/env bash
# Builds an archive in dist/ for each platform, given as linux/amd64, and their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0
version=$(git describe --tags --always --dirty)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The licences of the code that is linked in have to travel with the binary.
notices() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/rowdrift | sort -u | while read -r module dir; do
		printf '\n==== %s ====\n\n' "$module"
		find "$dir" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
	done
}

rm -rf dist
mkdir dist
for platform; do
	export GOOS=${platform%/*} GOARCH=${platform#*/}
	name=rowdrift-$version-$GOOS-$GOARCH program=rowdrift format=tar.gz
	[ "$GOOS" != windows ] || program=rowdrift.exe format=zip
	go build -trimpath -ldflags=-s -o "$work/$program" ./cmd/rowdrift
	notices >"$work/NOTICES.txt"
	git archive --prefix="$name/" --add-file="$work/$program" --add-file="$work/NOTICES.txt" -o "dist/$name.$format" HEAD README.md CHANGELOG.md docs examples
	echo "dist/$name.$format"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum rowdrift-*; else shasum -a 256 rowdrift-*; fi >SHA256SUMS
