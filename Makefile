export CGO_ENABLED := 0
# With one setting everywhere, the tests, the linter and the archives share what was compiled.
export GOFLAGS += -trimpath
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# A cache that another checkout filled reports that checkout's files, whose nolint comments it cannot read.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.lint-cache

.PHONY: build install dist demo check test test-programs test-servers-1 test-servers-2 test-servers-3 test-others test-platforms test-lake race lint fuzz soak bench bench-methods bench-trino clean

build:
	go build -o bin/rowdrift ./cmd/rowdrift

install:
	go install ./cmd/rowdrift

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
dist:
	scripts/dist.sh $(PLATFORMS)

# diff exits 1 when the tables differ, as the examples do.
demo: build
	bin/rowdrift diff examples/customers_old.csv examples/customers_new.csv -k id; test $$? -eq 1
	rm -f bin/demo.db
	bin/rowdrift sync examples/customers_old.csv bin/demo.db#customers -k id --scd 2 --as-of 2026-01-01
	bin/rowdrift sync examples/customers_new.csv bin/demo.db#customers --scd 2 --as-of 2026-02-01
	bin/rowdrift show bin/demo.db#customers
	bin/rowdrift history show bin/demo.db#customers id=1003
	bin/rowdrift history check bin/demo.db#customers

# lint has vetted everything; go test would do so again for each set of build flags.
TEST := go test -vet=off

# go test builds every package, also one without tests. Under -short a test skips if it asks for a server or another program, and the largest inputs shrink.
# Some tests only wait for a timeout, so more packages run at once than there are cores.
check:
	$(TEST) -short -p 4 ./...

# Installs and the tests on servers mostly wait, so they run beside other work. Trino needs the machine to itself.
test:
	scripts/need.sh golangci-lint
	$(MAKE) -j 2 lint test-programs
	$(MAKE) -j 4 test-servers-1 test-servers-2 test-servers-3 test-others
	$(TEST) ./internal/enginetest -run '^TestTrino$$'

test-programs:
	scripts/need.sh cc chromium sqlite3 postgres mariadb mysql h2 trino seaweedfs rclone azurite delta-rs

test-servers-1:
	$(TEST) -timeout 40m ./internal/enginetest -run '^Test[A-K]'

test-servers-2:
	$(TEST) -timeout 40m ./internal/enginetest -run '^Test[L-R]'

test-servers-3:
	$(TEST) -timeout 40m ./internal/enginetest -skip '^Test([A-R]|Trino$$)'

# The race detector is the one thing that needs a C compiler. It makes the packages that
# link the drivers several times slower, so they have it only in "make race". LINKED
# finds them by their dependencies. enginetest has targets of its own.
TESTED = $(filter-out %/enginetest,$(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...))
LINKED = $(filter $(TESTED),$(sort $(shell go list -test -f '{{range .Deps}}{{println $$.ImportPath .}}{{end}}' ./... | \
	sed -n 's|\.test [^ ]*/rowdrift/internal/engine/.*||p')))
test-others:
	$(TEST) -timeout 25m $(LINKED)
	CGO_ENABLED=1 $(TEST) -timeout 25m -race $(filter-out $(LINKED),$(TESTED))
	$(TEST) -tags purego ./internal/format/json ./internal/record ./internal/diff/local
	scripts/check-install.sh

# Independent writers of lake tables take gigabytes to install, so CI reads tables that they once wrote.
test-lake:
	scripts/need.sh pyiceberg seaweedfs trino delta-rs-1
	$(TEST) -tags lake -run Lake -timeout 25m ./internal/format/iceberg
	ROWDRIFT_TEST_DELTA_RS=python-delta-rs-1 $(TEST) ./cmd/rowdrift -run 'TestScripts/deltars'

# arm64 differs only in the scanner's kernels and in prefetching. Windows differs in all that touches a file.
ON_ARM64 := ./internal/record ./internal/machine ./internal/diff/local ./internal/format/csv ./internal/format/textfile
ON_WINDOWS := . ./cmd/rowdrift $(addprefix ./internal/,address atomicfile cli engine/sqlite format/... job/... machine open output/... spill state storage subscription)
# QEMU 7 gives a bus error no address, so a file that shrinks looks like a nil pointer.
test-platforms:
	scripts/need.sh qemu wine mingw-ld
	scripts/platforms.sh arm64 -timeout 25m -skip '^TestFileThatShrinksIsAnError$$' $(ON_ARM64)
	scripts/platforms.sh windows -short -timeout 25m $(ON_WINDOWS)

race:
	CGO_ENABLED=1 go test -race -timeout 1h $(LINKED) ./internal/enginetest/...

lint:
	scripts/need.sh golangci-lint
	go build ./...
	go vet ./...
	golangci-lint run ./...

FUZZTIME ?= 1m
fuzz:
	scripts/fuzz.sh $(FUZZTIME)

KILLS ?= 100
SEED ?= 1
SCHEMAS ?= 2000
soak:
	scripts/need.sh postgres mariadb mysql
	go test ./internal/enginetest -v -count 1 -timeout 2h -run Soak -args -soak.kills $(KILLS) -soak.seed $(SEED) -soak.schemas $(SCHEMAS)

bench: build
	go build -tags purego -o bin/rowdrift-purego ./cmd/rowdrift
	scripts/need.sh duckdb qsv postgres mariadb pgloader seaweedfs delta-rs
	go run ./bench $(BENCH)

bench-methods: build
	scripts/need.sh postgres mariadb mysql
	go run ./bench $(BENCH) methods strategies

bench-trino: build
	scripts/need.sh trino
	go run ./bench -rows 15000000 -runs 3 $(BENCH) trino

clean:
	rm -rf bin dist bench/data .tools .lint-cache
