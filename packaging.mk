# What a release is made of. docs/operations.md explains the targets and their variables.

CHART := charts/argo-timeouts
VERSION ?= $(shell sed -n 's/^appVersion: *//p' $(CHART)/Chart.yaml)
DIST ?= dist
IMAGE ?= argo-timeouts:$(VERSION)
ARCH ?= $(shell go env GOARCH)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
BUILDFLAGS ?= -trimpath
NAMESPACE ?= argo-timeouts
HELM ?= $(or $(wildcard $(KUBE_BIN)/helm),helm)

release = go -C sandbox run ./cmd/release $(1) -source '$(CURDIR)' -out '$(abspath $(DIST))' -version '$(VERSION)' -buildflags '$(BUILDFLAGS)'

.PHONY: image dist manifests

image: ## Build the image as dist/argo-timeouts-image.tar, without Docker
	$(call say,Building the image $(IMAGE) for linux/$(ARCH))
	$(call release,image) -name '$(IMAGE)' -arch '$(ARCH)'

dist: ## Build archives and checksums in dist/, for Linux, macOS and Windows
	$(call say,Building $(VERSION) for $(PLATFORMS))
	$(call release,archives) $(PLATFORMS)

manifests: ## Print the chart as plain YAML; takes NAMESPACE and VALUES=FILE
	'$(HELM)' template argo-timeouts $(CHART) --namespace '$(NAMESPACE)' $(foreach file,$(VALUES),--values '$(file)')
