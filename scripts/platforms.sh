#!/usr/bin/env bash
# Runs "go test" with the given arguments for another platform, under an emulator.
#
#   scripts/platforms.sh arm64 ./internal/record
#   scripts/platforms.sh windows ./cmd/rowdrift -run TestScripts/files
set -euo pipefail

# The overrides keep Wine from downloading Mono and Gecko, and from adding to the user's menus.
prepare_wine() {
	wine_folder=$(mktemp -d)
	export WINEPREFIX="$wine_folder/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe=d"
	mkdir -p "$WINEPREFIX"
	# The server is that of this prefix alone. It would otherwise stop and start between the packages.
	wineserver --persistent
	trap 'wineserver --kill; wineserver --wait; rm -rf "$wine_folder"' EXIT
	wineboot --init >/dev/null 2>&1
	add_process_prng
	use_old_deletes
}

# Go takes its random numbers from a library that Wine 8 lacks. This one forwards to the older function.
add_process_prng() {
	local library="$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
	[ -f "$library" ] && return
	printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$wine_folder/prng.def"
	x86_64-w64-mingw32-as /dev/null -o "$wine_folder/empty.o"
	x86_64-w64-mingw32-ld --shared --entry 0 -o "$library" "$wine_folder/empty.o" "$wine_folder/prng.def"
}

# Wine 8 also lacks the call with which os.RemoveAll, and so t.TempDir, deletes. Go has a switch for tests to use the older one.
use_old_deletes() {
	printf 'package testing\nimport "internal/syscall/windows"\nfunc init() { windows.TestDeleteatFallback = true }\n' >"$wine_folder/deletes.go"
	printf '{"Replace": {"%s": "%s"}}\n' "$(go env GOROOT)/src/testing/deletes.go" "$wine_folder/deletes.go" >"$wine_folder/overlay.json"
}

platform=$1
shift
case $platform in
arm64) GOOS=linux GOARCH=arm64 go test -vet=off -exec qemu-aarch64 "$@" ;;
windows)
	prepare_wine
	GOOS=windows GOARCH=amd64 go test -vet=off -overlay "$wine_folder/overlay.json" -exec wine "$@"
	;;
*)
	echo "no platform is named $platform; use arm64 or windows" >&2
	exit 2
	;;
esac
