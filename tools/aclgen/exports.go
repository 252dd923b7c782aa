package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/aclabi"
)

// exports defines every published function as a call of belay_sim_call.
func exports(abi *aclabi.ABI) []byte {
	var out bytes.Buffer
	out.WriteString(notice + "\n//go:build linux\n\n#include \"bridge.h\"\n\n")
	for _, name := range append(slices.Sorted(maps.Keys(abi.Functions)), slices.Sorted(maps.Keys(abi.Wrappers))...) {
		f, _ := abi.Function(name)
		params, args := []string{"void"}, []string{"0"}
		for i, param := range f.Params {
			ctype := abi.Resolve(param.Type)
			if _, byValue := abi.Structs[ctype]; byValue || ctype == "..." {
				break // no function that the stand-in implements reads these, and C lets a callee ignore the rest
			}
			params = append(params[:i], fmt.Sprintf("%s %c", ctype, 'a'+i))
			args = append(args[:i], fmt.Sprintf("&%c", 'a'+i))
		}
		signature := fmt.Sprintf("%s, (%s), %s", name, strings.Join(params, ", "), strings.Join(args, ", "))
		switch f.Return {
		case "aclError", "graphStatus":
			fmt.Fprintf(&out, "STATUS(%s)\n", signature)
		case "void":
			fmt.Fprintf(&out, "VOID(%s)\n", signature)
		case "aclDataType", "aclFormat", "int64_t":
			fmt.Fprintf(&out, "VALUE(%s, -1, %s)\n", abi.Resolve(f.Return), signature)
		default:
			fmt.Fprintf(&out, "VALUE(%s, 0, %s)\n", abi.Resolve(f.Return), signature)
		}
	}
	return out.Bytes()
}
