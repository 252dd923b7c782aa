#!/usr/bin/env bash
# Writes the release archives of this checkout, and their checksums, into a folder:
#
#   tools/release.sh FOLDER [OS/ARCH...]
#
# The version is the commit's tag, else its pseudo-version. A Linux archive has the AscendCL stand-in where there is
# a C compiler for it: gcc, or Debian's gcc-aarch64-linux-gnu or gcc-x86-64-linux-gnu.
set -euo pipefail
mkdir -p "${1:?usage: tools/release.sh FOLDER [OS/ARCH...]}"
out=$(realpath "$1")
shift
[[ $# -gt 0 ]] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
archives=()

for platform; do
  export GOOS=${platform%/*} GOARCH=${platform#*/}
  command=$stage/new/belay$(go env GOEXE)
  CGO_ENABLED=0 go build -buildvcs=true -trimpath -ldflags=-s -o "$command" ./cmd/belay
  if [[ $GOOS == linux ]]; then
    compiler=$(sed 's/amd64/x86_64/; s/arm64/aarch64/' <<<"$GOARCH")-linux-gnu-gcc
    [[ $GOARCH != "$(go env GOHOSTARCH)" ]] || compiler=gcc
    if command -v "$compiler" >/dev/null; then
      CGO_ENABLED=1 CC=$compiler go build -trimpath -ldflags=-s -buildmode=c-shared \
        -o "$stage/new/libascendcl.so" ./sim/libascendcl
      rm -f "$stage/new/libascendcl.h"
    else
      echo "$platform: there is no $compiler, so the archive lacks the stand-in" >&2
    fi
  fi
  cp -r LICENSE README.md docs "$stage/new"

  name=belay_$(go version -m "$command" | awk '$1 == "mod" { print $3 }')_${GOOS}_$GOARCH
  mv "$stage/new" "$stage/$name"
  find "$stage/$name" -exec touch -d "$(git log -1 --format=%cI)" {} +
  if [[ $GOOS == windows ]]; then
    archives+=("$name.zip")
    rm -f "$out/$name.zip"
    (cd "$stage" && find "$name" | sort | zip -qX -@ "$out/$name.zip")
  else
    archives+=("$name.tar.gz")
    tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner -c "$name" | gzip -n >"$out/$name.tar.gz"
  fi
done
cd "$out"
sha256sum "${archives[@]}" | tee SHA256SUMS
