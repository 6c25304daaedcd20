#!/usr/bin/env bash
# Makes sure that each named program is on the PATH, which the Makefile extends
# with .tools/bin. What is missing comes from conda-forge, Go or Debian.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools/bin"

has() { command -v "$1" >/dev/null; }

# from_conda PACKAGE PROGRAM...
from_conda() {
	local package=$1 prefix="$tools/${1%%=*}" conda program
	shift
	conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
	"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" || return 1
	for program; do ln -sf "$prefix/bin/$program" "$tools/bin/$program"; done
}

# only_from_conda NAME PACKAGE PROGRAM is for a server that Debian lacks, and that is tested only where conda-forge is at hand.
only_from_conda() {
	local installed="$tools/${2%%=*}/bin/$3"
	if [ -x "$installed" ]; then
		ln -sf "$installed" "$tools/bin/$3"
	elif has micromamba || has mamba || has conda; then
		from_conda "$2" "$3"
	else
		echo "$1 needs micromamba or conda; its tests will be skipped" >&2
	fi
}

# python_from_conda NAME PACKAGE... gives the packages an environment of their own, whose Python is the program python-NAME.
python_from_conda() {
	local prefix="$tools/$1" program="$tools/bin/python-$1" conda
	shift
	[ -x "$program" ] && return
	conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
	[ -x "$prefix/bin/python" ] || "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" || return 1
	ln -sf "$prefix/bin/python" "$program"
}

# python_only_from_conda is that for packages which are tested only where conda-forge is at hand.
python_only_from_conda() {
	has "python-$1" && return
	if has micromamba || has mamba || has conda; then
		python_from_conda "$@"
	else
		echo "$1 needs micromamba or conda; its tests will be skipped" >&2
	fi
}

# Azurite is Microsoft's emulator of Azure's storage, which it publishes on npm.
azurite_from_npm() {
	local installed="$tools/azurite/node_modules/.bin/azurite-blob"
	has npm || from_debian npm || return 1
	[ -x "$installed" ] || npm install --prefix "$tools/azurite" --no-audit --no-fund --ignore-scripts --loglevel=error azurite@3.37 || return 1
	ln -sf "$installed" "$tools/bin/azurite-blob"
}

from_debian() {
	local root=
	has apt-get || return 1
	[ "$(id -u)" = 0 ] || root=sudo
	$root apt-get update -qq && $root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

provide() {
	case $1 in
	cc) has cc || from_debian gcc libc6-dev ;;
	chromium) has chromium || has chromium-browser || has google-chrome || from_debian chromium ;;
	sqlite3) has sqlite3 || from_debian sqlite3 || from_conda sqlite sqlite3 ;;
	postgres) has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || from_debian postgresql || from_conda postgresql initdb psql ;;
	mariadb) has mariadbd || [ -x /usr/sbin/mariadbd ] || from_debian mariadb-server ;;
	mysql) only_from_conda MySQL mysql-server mysqld ;;
	trino) only_from_conda Trino trino-server=434 trino-server ;;
	seaweedfs) only_from_conda SeaweedFS seaweedfs weed ;;
	rclone) only_from_conda rclone rclone rclone ;;
	azurite) has azurite-blob || azurite_from_npm ;;
	# H2 stands in for Oracle and SQL Server, with some functions that need a Java compiler.
	h2) { [ -f "${H2_JAR:-/usr/share/java/h2.jar}" ] && has javac; } || from_debian libh2-java default-jdk-headless ;;
	pyiceberg) python_from_conda pyiceberg python=3.13 pyiceberg=0.11.1 pyarrow sqlalchemy ;;
	# The later delta-rs is a debug build of 2 GB.
	delta-rs) python_only_from_conda delta-rs python=3.11 deltalake=0.18.2 ;;
	delta-rs-1) python_from_conda delta-rs-1 python=3.12 deltalake=1.5.0 pyarrow ;;
	duckdb) has duckdb || from_conda duckdb-cli duckdb ;;
	pgloader) has pgloader || from_debian pgloader ;;
	qemu) has qemu-aarch64 || from_debian qemu-user ;;
	wine) has wine || from_debian wine wine64 ;;
	mingw-ld) has x86_64-w64-mingw32-ld || from_debian binutils-mingw-w64-x86-64 ;;
	qsv) has qsv || from_conda qsv qsv ;;
	# One version everywhere, so that a new check cannot fail an old commit.
	golangci-lint)
		[ -x "$tools/bin/golangci-lint" ] || from_conda golangci-lint=2.12.2 golangci-lint ||
			GOBIN="$tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
		;;
	*) return 1 ;;
	esac
}

for program; do
	provide "$program" || {
		echo "cannot install $program: put it on the PATH, or install micromamba" >&2
		exit 1
	}
done
