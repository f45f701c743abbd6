PREFIX ?= /usr/local
FUZZTIME ?= 10m
PACKAGES ?= ./...
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

TOOLS := $(CURDIR)/.cache/tools
# One that is installed spares some minutes of compiling.
GOLANGCI := $(or $(shell command -v golangci-lint),$(TOOLS)/golangci-lint-v2.15.0/golangci-lint)
NFPM := $(TOOLS)/nfpm-v2.48.0/nfpm
SOURCES := archive cmd internal prune rules
SAMPLE := testdata/therock-dist-linux-multiarch-10.1.0.tar.gz

.PHONY: build demo test lint fuzz bench install dist clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/rocm-prune

demo: build
	bin/rocm-prune -t gfx1030 -C .cache/demo $(SAMPLE)
	bin/rocm-prune check .cache/demo

# lint runs go vet, so the tests need not wait for it.
test:
	go test -vet=off $(TESTFLAGS) $(PACKAGES)

lint: $(GOLANGCI)
	@unformatted=$$(gofmt -l $(SOURCES)); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	go vet -tags manual ./cmd/...
	$(GOLANGCI) run

# Each fuzz target in turn. FUZZ narrows them by a regular expression.
fuzz:
	@set -e; grep -rE '^func Fuzz' --include '*_test.go' $(SOURCES) | grep -E '$(FUZZ)' | \
	sed -E 's|^(.*)/[^/]*:func (Fuzz[A-Za-z]*).*|\1 \2|' | while read -r dir target; do \
		echo "$$dir $$target"; go test ./$$dir -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s; \
	done

# INPUT names tarballs to use instead of the stand-ins, ONLY narrows the jobs, and ALL=1 adds the slow ones.
bench: export PATH := $(CURDIR)/bin:$(TOOLS)/bench/peers:$(PATH)
bench: build
	bash internal/bench/tools.sh $(TOOLS)/bench
	go run ./internal/bench -only '$(ONLY)' $(if $(ALL),-all) $(if $(PUBLISH),-docs docs) $(INPUT)

install: build
	bash cmd/rocm-prune/packaging/install.sh bin/rocm-prune '$(DESTDIR)$(PREFIX)'

dist: build $(NFPM)
	bash cmd/rocm-prune/packaging/dist.sh '$(VERSION)' $(NFPM)

clean:
	rm -rf bin dist .cache

$(TOOLS)/golangci-lint-v2.15.0/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(NFPM):
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
