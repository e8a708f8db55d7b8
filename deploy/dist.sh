#!/bin/sh
# Builds the release archives and their checksums in dist/.
# Usage: deploy/dist.sh [VERSION]. The version defaults to what git calls this commit.
set -eu
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)} || {
	echo "git cannot name this version: give one, as in deploy/dist.sh v1.2.3" >&2
	exit 2
}
case $version in
-* | *[!A-Za-z0-9.+_-]*)
	echo "\"$version\" cannot be part of a file name: give a version such as v1.2.3" >&2
	exit 2
	;;
esac

# Nothing reaches dist/ until every platform has been built.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	os=${platform%/*} arch=${platform#*/}
	name=seqd_${version}_${os}_$arch
	echo "building $name" >&2
	GOOS=$os GOARCH=$arch deploy/build.sh "$work/$name/seqd" "$version"
	cp -R README.md docs deploy "$work/$name/"
	# .env has the secrets of a Compose cluster. COPYFILE_DISABLE keeps macOS from adding its ._ files.
	COPYFILE_DISABLE=1 tar --exclude .env -czf "$work/$name.tar.gz" -C "$work" "$name"
done

sums=seqd_${version}_checksums.txt
(cd "$work" && if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi) >"$work/$sums"
mkdir -p dist
mv "$work"/*.tar.gz "$work/$sums" dist/
ls dist/seqd_"$version"_*
