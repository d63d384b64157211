# `make help` lists the targets. docs/sandbox.md explains the variables.

ARGO_VERSION := $(shell sed -n 's/^\tArgoVersion *= "\(.*\)"/\1/p' sandbox/paths.go)
KUBE_VERSION := $(shell sed -n 's/^\tKubernetesVersion *= "\(.*\)"/\1/p' sandbox/paths.go)
LINT_VERSION := 2.12.2

# Tools live outside the checkout, so that every clone shares them.
TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/argo-timeouts
OWN_KUBE := $(abspath $(TOOLS_DIR))/kubernetes-$(KUBE_VERSION)
OWN_ARGO := $(abspath $(TOOLS_DIR))/argo-$(ARGO_VERSION)
OWN_LINT := $(abspath $(TOOLS_DIR))/golangci-lint-$(LINT_VERSION)

override KUBE_BIN := $(abspath $(or $(KUBE_BIN),$(OWN_KUBE)/bin))
override ARGO_DIR := $(abspath $(or $(ARGO_DIR),$(OWN_ARGO)))
override SANDBOX_LOGS := $(abspath $(SANDBOX_LOGS))
GOLANGCI_LINT ?= $(OWN_LINT)/bin/golangci-lint
export KUBE_BIN ARGO_DIR SANDBOX_LOGS
export CGO_ENABLED := 0

MODULES := . sandbox
ARGO_MODULE := github.com/argoproj/argo-workflows/v4

say = echo '==> $(1)'

# $(call conda,FOLDER,PACKAGES,WHAT TO DO WITHOUT MICROMAMBA)
define conda
command -v micromamba >/dev/null || { echo 'micromamba is not installed. Install it, or $(3).' >&2; exit 1; }
rm -rf '$(1)'
micromamba create --yes --quiet --prefix '$(1)' --override-channels --channel conda-forge $(2)
endef

.PHONY: build tools demo test lint help
.DELETE_ON_ERROR:
.SILENT:

build: ## Build bin/argo-timeouts
	$(call say,Building bin/argo-timeouts)
	go build -o bin/argo-timeouts ./cmd/argo-timeouts

tools: $(KUBE_BIN)/kube-apiserver $(ARGO_DIR)/workflow-controller ## Install Kubernetes and build Argo, once

demo: tools build ## Run examples/, or FILE=my.yaml, on a local cluster
	$(call say,Building the demo)
	go -C sandbox build -o ../bin/demo ./cmd/demo
	bin/demo $(if $(REAL),-real) $(or $(FILE),examples/*.yaml)

test: tools build ## Run every test; TESTFLAGS go to `go test`
	$(call say,Unit tests)
	go test $(TESTFLAGS) ./...
	$(call say,Tests on a local cluster)
	go -C sandbox test -count=1 -p 1 -parallel 32 -timeout 30m $(TESTFLAGS) ./...

lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint on every module
	set -e; for module in $(MODULES); do \
		echo "==> Linting $$module"; \
		(cd $$module && go vet ./... && '$(GOLANGCI_LINT)' run --config '$(CURDIR)/.golangci.yml' ./...); \
	done

help: ## List the targets
	sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 12

$(OWN_KUBE)/bin/kube-apiserver:
	$(call say,Installing Kubernetes $(KUBE_VERSION) from conda-forge)
	$(call conda,$(OWN_KUBE),$(KUBE_PACKAGES),set KUBE_BIN to a folder with kube-apiserver and kube-scheduler and kube-controller-manager (and kubelet for a real node))

KUBE_PACKAGES = kubernetes-server=$(KUBE_VERSION) kubernetes-client=$(KUBE_VERSION) kubernetes-helm \
	$(if $(filter Linux,$(shell uname)),kubernetes-node=$(KUBE_VERSION))

$(OWN_LINT)/bin/golangci-lint:
	$(call say,Installing golangci-lint $(LINT_VERSION) from conda-forge)
	$(call conda,$(OWN_LINT),golangci-lint=$(LINT_VERSION),set GOLANGCI_LINT to the path of that program)

# Argo's module lacks two files that its programs need: the built web UI, and a symbolic link. So
# they are built from a copy that has them. The folder gets its name last, when it is complete.
$(OWN_ARGO)/workflow-controller: WORK := $(OWN_ARGO).partial
$(OWN_ARGO)/workflow-controller:
	$(call say,Building Argo $(ARGO_VERSION). This takes about ten minutes on two cores and is done once)
	rm -rf '$(WORK)' '$(OWN_ARGO)'
	mkdir -p '$(WORK)/release'
	go -C sandbox/tools mod download $(ARGO_MODULE)
	cp -R "$$(go -C sandbox/tools list -m -f '{{.Dir}}' $(ARGO_MODULE))" '$(WORK)/src'
	chmod -R u+w '$(WORK)/src'
	mkdir -p '$(WORK)/src/ui/dist/app'
	echo x > '$(WORK)/src/ui/dist/app/index.html'
	cd '$(WORK)/src/workflow/executor/osspecific' && cp signal_darwin.go signal_linux.go
	cp sandbox/tools/go.mod sandbox/tools/go.sum '$(WORK)'
	go -C '$(WORK)' mod edit -replace $(ARGO_MODULE)=./src
	go -C '$(WORK)' build -v -trimpath -ldflags='-s -w' -o release/ tool 2>&1 | \
		awk '/^[^ #:]+$$/ { if (++n % 100 == 0) print "    " n " packages compiled"; fflush(); next } { print }'
	test -x '$(WORK)/release/argo' -a -x '$(WORK)/release/argoexec' -a -x '$(WORK)/release/workflow-controller'
	mv '$(WORK)/src/manifests/base/crds' '$(WORK)/src/examples' '$(WORK)/release'
	mv '$(WORK)/release' '$(OWN_ARGO)'
	rm -rf '$(WORK)'

-include packaging.mk bench.mk
