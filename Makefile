# Three commits after v1.2.0 is v1.2.0+3.gSHA, which package managers sort after the release.
VERSION ?= $(shell { git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.0.0-dev; } | sed -E 's/-([0-9]+)-g/+\1.g/')
COMMIT ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null || echo unknown)
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)'
ARCHITECTURES ?= amd64 arm64
NFPM = github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2

# The race detector needs cgo, and so a C compiler.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
SCRIPTS = $(shell grep -rlE '^.!/.*(bash|sh)$$' .ci lab deploy internal/cli/migrate)

export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build demo test lint lint-go lint-scripts test-lab test-zed bench docs package tools clean

build:
	$(BUILD) -o bin/osgitops ./cmd/osgitops

demo: build
	bin/osgitops demo

# Needs only Go, make and git. The race detector makes test/promises and test/clouds five times as slow, so they have it only with THOROUGH=1.
test:
	go test $(RACE) -timeout 30m $$(go list ./... | grep -Ev '/test/(promises|clouds)')
	go test $(if $(THOROUGH),$(RACE) -timeout 3h,-timeout 30m) ./test/promises ./test/clouds

# Needs the programs that `make tools` installs.
lint: lint-go lint-scripts

# The tag `lab` adds files, and takes one away in test/rig.
lint-go:
	@unformatted=$$(gofmt -l $$(go list -tags lab -f '{{.Dir}}/*.go' ./...)) && [ -z "$$unformatted" ] || \
		{ echo "not formatted; run gofmt -w" $$unformatted >&2; exit 1; }
	go vet -tags lab ./...
	golangci-lint run --build-tags lab
	go vet ./test/rig
	golangci-lint run ./test/rig

# Debian 12 has no ruff; pyflakes makes the most important of its checks.
lint-scripts:
	shellcheck $(SCRIPTS)
	if command -v ruff >/dev/null; then ruff check lab bench && ruff format --check lab bench; else pyflakes3 lab bench; fi
	mypy

# Needs the lab (lab/lab up), Gitea (make tools) and the Debian packages that .ci/run lists. The tests mostly wait for
# OpenStack, but more of them at once than this starve it on two cores. THOROUGH=1 adds every scenario.
test-lab:
	lab/lab test
	selected=$$(.ci/lab-tests) && go test -tags lab -count 1 -p 2 -parallel 4 -timeout 45m $$selected

# Runs the conformance table on the oldest supported release, in a lab of its own that is erased afterwards. Needs root.
# That lab has no network, so the modules are fetched first. THOROUGH=1 adds every scenario.
test-zed:
	go mod download
	LAB_RELEASE=zed lab/lab isolated go test -tags lab -count 1 -parallel 4 -timeout 45m $(if $(THOROUGH),,-run '^TestConformance$$') ./test/conformance

bench:
	go test -run '^$$' -bench . -benchmem -benchtime 3x -timeout 30m ./test/bench

# Fails if a generated page is stale. `make docs UPDATE=1` writes the pages again.
docs:
	UPDATE=$(UPDATE) go test -count 1 $$(grep -rl --include '*_test.go' '"UPDATE"' cmd internal test | sed 's|^|./|; s|/[^/]*$$||' | sort -u)

package: .tools/bin/nfpm
	for arch in $(ARCHITECTURES); do GOOS=linux GOARCH=$$arch $(BUILD) -o dist/osgitops-linux-$$arch ./cmd/osgitops || exit; done
	VERSION=$(VERSION) deploy/package/build $(ARCHITECTURES)

.tools/bin/nfpm:
	GOBIN=$(CURDIR)/.tools/bin go install $(NFPM)

tools:
	.ci/tools

clean:
	rm -rf bin dist
