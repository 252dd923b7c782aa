#!/bin/sh
# Regenerates the .pb.go file beside every .proto file in the tree. Needs only Go.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
exec go run -C "$root/tools/genproto" . "$root"
