PREFIX ?= /usr/local
FUZZTIME ?= 10m
PACKAGES ?= ./...
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

TOOLS := $(CURDIR)/.cache/tools
# One that is installed spares some minutes of compiling.
GOLANGCI := $(or $(shell command -v golangci-lint),$(TOOLS)/golangci-lint-v2.15.0/golangci-lint)
NFPM := $(TOOLS)/nfpm-v2.48.0/nfpm
SAMPLE := testdata/therock-dist-linux-multiarch-10.1.0.tar.gz

.PHONY: build demo test lint fuzz bench install dist clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/rocm-prune

demo: build
	bin/rocm-prune -t gfx1151 --kpack blas -C .cache/demo $(SAMPLE)
	bin/rocm-prune check .cache/demo

test:
	go test $(TESTFLAGS) $(PACKAGES)

lint: $(GOLANGCI)
	@unformatted=$$(gofmt -l bench cmd internal prune); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	$(GOLANGCI) run

# Each fuzz target in turn. FUZZ narrows them by a regular expression.
fuzz:
	@set -e; grep -rE '^func Fuzz' --include '*_test.go' cmd internal prune | grep -E '$(FUZZ)' | \
	sed -E 's|^(.*)/[^/]*:func (Fuzz[A-Za-z]*).*|\1 \2|' | while read -r dir target; do \
		echo "$$dir $$target"; go test ./$$dir -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME); \
	done

# INPUT names tarballs to use instead of the stand-ins, and ONLY narrows the jobs.
bench: export PATH := $(CURDIR)/bin:$(TOOLS)/bench/peers:$(PATH)
bench: build
	bash bench/tools.sh $(TOOLS)/bench
	go run ./bench -only '$(ONLY)' $(if $(PUBLISH),-docs docs) $(INPUT)

install: build
	bash packaging/install.sh bin/rocm-prune '$(DESTDIR)$(PREFIX)'

dist: build $(NFPM)
	bash packaging/dist.sh '$(VERSION)' $(NFPM)

clean:
	rm -rf bin dist .cache

$(TOOLS)/golangci-lint-v2.15.0/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(NFPM):
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
