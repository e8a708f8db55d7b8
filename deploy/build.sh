#!/bin/sh
# Builds the binary of a release, for the GOOS and GOARCH of the environment.
# Usage: deploy/build.sh OUTPUT [VERSION], in the root of a clone.
set -eu

# gRPC's tracing uses text/template. While that is reachable the linker keeps every exported method,
# which makes the binary half as large again. `make size` notices any other way to it.
GOWORK=off CGO_ENABLED=0 \
	go build -race=false -trimpath -tags grpcnotrace -ldflags "-s -w -X main.release=${2-}" -o "$1" ./cmd/seqd
