module github.com/belay/belay/tools/asmgen

go 1.26.0

require github.com/mmcloughlin/avo v0.6.0

require golang.org/x/tools v0.54.0 // indirect
