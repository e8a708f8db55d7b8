BUF_VERSION                := v1.66.0
GOLANGCI_LINT_VERSION      := v2.12.2
PROTOC_GEN_GO_VERSION      := v1.36.12
PROTOC_GEN_GO_GRPC_VERSION := v1.6.2

TOOLS := $(CURDIR)/bin/tools
# Name these to use builds of the pinned versions from elsewhere.
BUF           ?= $(TOOLS)/buf
GOLANGCI_LINT ?= $(TOOLS)/golangci-lint

# The folders of the modules in go.work. golangci-lint does not take Go's `work` pattern.
MODULES = $(patsubst github.com/seqd/seqd%,.%,$(shell go list -m))

PKGS  ?= $(addsuffix /...,$(MODULES))
FOR   ?= 5m
IDS   ?= 50000000
# A million apart for each second, so that no two runs try the same seeds.
FIRST ?= $(shell date +%s)000000

.DEFAULT_GOAL := help
.PHONY: help build dist size windows run test race lint tidy typecheck node-modules java typescript redis-clients generate promise cluster simulate mutate moves move-stores rideout standby soak overload bench bench-cluster tools buf golangci-lint protoc-plugins

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/seqd
	go build -tags grpcnotrace -o bin/seqd ./cmd/seqd

dist: ## Build archives for Linux and macOS into dist/ (VERSION=v1.2.3)
	deploy/dist.sh $(VERSION)

size: ## Build the binary of a release, and check that it is under 28 MB
	deploy/build.sh bin/seqd-release
	@bytes=$$(wc -c <bin/seqd-release); echo "$$bytes bytes"; \
	[ $$bytes -lt 28000000 ] || { echo "The binary is over 28 MB; deploy/build.sh names the likely cause." >&2; exit 1; }

windows: ## Check that the root module compiles for Windows
	GOOS=windows GOARCH=amd64 CGO_ENABLED=0 go build -race=false -gcflags='all=-N -l -dwarf=false' ./...

run: build ## Run a node on the embedded store (ARGS="..." adds flags)
	bin/seqd serve $(ARGS)

# Not `go run`, which reports Ctrl-C as a failure.
cluster: build ## Run three nodes and a Redis on this machine until Ctrl-C (needs redis-server)
	@go build -o bin/devcluster ./internal/local/devcluster
	@exec bin/devcluster bin/seqd

# A cached result would not report its skips again, hence -count=1.
test: ## Run the tests, and name the servers that were missing (PKGS=./client narrows them)
	@skips=$$(mktemp) || exit; \
	SEQD_TEST_SKIPS="$$skips" go test -count=1 -timeout 20m $(if $(filter-out 0,$(RACE)),-race) $(TESTFLAGS) $(PKGS); status=$$?; \
	if [ -s "$$skips" ]; then \
		echo; echo "Some tests were skipped. To run them, install:"; sort -u "$$skips" | sed 's/^/  /'; \
	fi; \
	rm -f "$$skips"; exit $$status

race: ## Run the tests under the race detector
	@$(MAKE) --no-print-directory test RACE=1

simulate: ## Run the simulator on new seeds (FOR=5m or SEEDS=100000; FIRST=N SEEDS=1 replays one)
	go test ./internal/sim -run TestSeeds -v -timeout 0 $(if $(SEEDS),-seeds $(SEEDS),-for $(FOR)) -first $(FIRST)

mutate: ## Remove each rule in turn, and check that a promise breaks (MUTANTS=few is quick)
	go test ./internal/sim -run EveryRule -v -count=1 -mutate $(or $(MUTANTS),all) -timeout 60m

moves: ## Make 200 planned moves while Redis is paused at random (needs redis-server)
	go test ./e2e -run PlannedMoves -v -count=1 -timeout 30m -moves 200

move-stores: ## Move a million keys through every store, then again with 100 kills (needs Redis, PostgreSQL, MariaDB and etcd)
	go test ./e2e -run '^TestMoveThroughEveryStore' -v -count=1 -timeout 30m -move

rideout: ## Put a million keys through outages, failovers and losses of each store (needs Redis, PostgreSQL, MariaDB and etcd)
	go test ./e2e -run '^TestRideOut' -v -count=1 -timeout 30m -parallel 16 -rideout

standby: ## Kill and pause owners that have standbys, under a million keys (needs redis-server)
	go test ./e2e -run '^TestStandby' -v -count=1 -timeout 30m -parallel 1 -standby

soak: ## Take 50 million global IDs of each kind through faults, and check them (IDS=N; needs redis-server)
	go test ./e2e -run SoakOfGlobalIDs -v -count=1 -timeout 30m -soak-ids $(IDS) -soak-outage 30s

overload: ## Flood a node under a 1 GiB cap with connections and keys (Linux; needs redis-server)
	go test ./e2e -run 'TestOverload$$' -v -count=1 -timeout 30m -overload

lint: golangci-lint buf ## Type-check, run golangci-lint and buf lint, and look for breaking changes to the protos
	go build $(PKGS)
	"$(GOLANGCI_LINT)" run --allow-parallel-runners $(PKGS)
	"$(BUF)" lint
	"$(BUF)" build -o - | "$(BUF)" breaking - --against testdata/promised/protos.json

tidy: ## Run go mod tidy in every module (TIDYFLAGS=-diff only checks)
	@for module in $(MODULES); do go -C $$module mod tidy $(TIDYFLAGS) || { echo "in $$module" >&2; exit 1; }; done

promise: lint ## Add what is new in the protos, the Go API and the flags to what every later release keeps
	"$(BUF)" build --exclude-source-info -o testdata/promised/protos.json
	SEQD_TEST_PROMISE=1 go test -count=1 -run KeepsItsPromises\|KeepTheirPromises . ./cmd/seqd

typecheck: node-modules ## Check the types of all JavaScript under examples/ (needs npm)
	examples/node/node_modules/.bin/tsc -p examples

node-modules: examples/node/node_modules/.package-lock.json ## Install the packages of the Node example (needs npm)

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

java: ## Build, test and lint the Java client (needs a JDK 17 and Maven)
	mvn -B -q -f clients/java/client verify

typescript: clients/typescript/node_modules/.package-lock.json ## Build, type-check and lint the TypeScript client, and lint the status page (needs npm)
	cd clients/typescript && npm run --silent build && npm run --silent lint
	clients/typescript/node_modules/.bin/oxlint --deny-warnings -c clients/typescript/.oxlintrc.json examples/tutorial/typescript internal/server/page/web

redis-clients: node-modules ## Build and lint the programs that try stock clients on the Redis port (needs Maven, Python and npm)
	mvn -B -q -f e2e/redisclients/java compile dependency:copy-dependencies checkstyle:check
	cd e2e/redisclients/python && python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt
	cd e2e/redisclients/python && .venv/bin/ruff check -q . && .venv/bin/ruff format -q --check . && .venv/bin/mypy main.py

generate: buf protoc-plugins ## Regenerate the Go code from the .proto files
	PATH="$(TOOLS):$$PATH" "$(BUF)" generate

RELEASED = $(shell awk -F '"' '/^const releasedCommit/ { print $$2 }' e2e/released_test.go)

bin/seqd-released:
	@source=$$(mktemp -d) && git archive $(RELEASED) | tar -xC "$$source" && \
	GOWORK=off go -C "$$source" build -trimpath -buildvcs=false -o "$(CURDIR)/$@" ./cmd/seqd; status=$$?; rm -rf "$$source"; exit $$status

bench: build bin/seqd-released ## Measure seqd against Redis INCR, Valkey if it is on the PATH, and the last release (needs redis-server)
	go run ./loadtest/bench --seqd bin/seqd --released bin/seqd-released $(if $(ARGS),$(ARGS),--plot docs/performance.svg)

bench-cluster: build ## Measure a cluster's faults and store traffic on this machine (needs redis-server)
	go run ./loadtest/bench --seqd bin/seqd --cluster $(ARGS)

tools: buf golangci-lint protoc-plugins ## Install the pinned tools into bin/tools

# $(call install,PACKAGE,VERSION) builds a tool unless the binary itself says it is that version.
install = @go version -m "$(TOOLS)/$(notdir $1)" 2>/dev/null | awk '$$1 == "mod" && $$3 == "$2" { ok = 1 } END { exit !ok }' \
	|| { echo "installing $(notdir $1) $2"; GOBIN="$(TOOLS)" go install $1@$2; }

buf:
	$(if $(findstring $(TOOLS),$(BUF)),$(call install,github.com/bufbuild/buf/cmd/buf,$(BUF_VERSION)))

golangci-lint:
	$(if $(findstring $(TOOLS),$(GOLANGCI_LINT)),$(call install,github.com/golangci/golangci-lint/v2/cmd/golangci-lint,$(GOLANGCI_LINT_VERSION)))

protoc-plugins:
	$(call install,google.golang.org/protobuf/cmd/protoc-gen-go,$(PROTOC_GEN_GO_VERSION))
	$(call install,google.golang.org/grpc/cmd/protoc-gen-go-grpc,$(PROTOC_GEN_GO_GRPC_VERSION))
