//go:build linux

package standin

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/belay/belay/internal/simcann"
)

// GE's C wrappers. They translate their options back into flags for the toolkit's compiler.

// The options that aclgrphBuildInitialize and aclgrphBuildModel take, each with its flag.
var (
	globalOptions = map[string]string{
		"ge.socVersion": "soc_version", "ge.exec.precision_mode": "precision_mode",
		"ge.exec.precision_mode_v2": "precision_mode_v2", "ge.exec.allow_hf32": "allow_hf32",
		"ge.aicoreNum": "aicore_num", "ge.bufferOptimize": "buffer_optimize", "ge.deterministic": "deterministic",
		"ge.enableSmallChannel": "enable_small_channel", "ge.fusionSwitchFile": "fusion_switch_file",
		"ge.host_env_cpu": "host_env_cpu", "ge.host_env_os": "host_env_os",
		"ge.opSelectImplmode": "op_select_implmode", "ge.optypelistForImplmode": "optypelist_for_implmode",
	}
	graphOptions = map[string]string{
		"input_format": "input_format", "input_shape": "input_shape", "input_shape_range": "input_shape_range",
		"ge.dynamicBatchSize": "dynamic_batch_size", "ge.dynamicImageSize": "dynamic_image_size",
		"ge.dynamicDims": "dynamic_dims", "ge.insertOpFile": "insert_op_conf", "log": "log",
		"ge.exec.op_precision_mode": "op_precision_mode", "ge.exec.allow_hf32": "allow_hf32",
		"ge.exec.precision_mode": "precision_mode", "ge.exec.precision_mode_v2": "precision_mode_v2",
	}
)

type geGraph struct{ path string }

func (*geGraph) kind() string { return "graph" }

type modelBuffer struct{ file []byte }

func (*modelBuffer) kind() string { return "model buffer" }

func flagsOf(known map[string]string, keys, values *text, n int32) map[string]string {
	require(n == 0 || n > 0 && keys != nil && values != nil, errInvalidParam, "the %d options are null", n)
	flags := map[string]string{}
	for i, key := range unsafe.Slice(keys, n) {
		flag := known[key.read("a key")]
		require(flag != "", errInvalidParam, "%q is not an option of this call", key.read("a key"))
		flags[flag] = unsafe.Slice(values, n)[i].read("a value")
	}
	return flags
}

func (c *call) geInitialize(keys, values *text, n int32) {
	c.geFlags = flagsOf(globalOptions, keys, values, n)
}
func (c *call) geFinalize() { c.geFlags = nil }

func (c *call) geCreateGraph(name text) handle {
	name.read("the name")
	return c.add(&geGraph{})
}

func (c *call) geDestroyGraph(h handle) { remove[*geGraph](c, h) }

func (c *call) geLoadFromAir(h handle, file text) {
	path, err := filepath.Abs(file.read("the file name"))
	if err == nil {
		_, err = os.Stat(path)
	}
	require(err == nil, errInvalidFile, "%v", err)
	get[*geGraph](c, h).path = path
}

func (c *call) geBuildModel(h handle, keys, values *text, n int32, result *handle) {
	require(c.geFlags != nil, errUninitialized, "BuildInitialize has not been called")
	g, flags := get[*geGraph](c, h), maps.Clone(c.geFlags)
	require(g.path != "", errInvalidParam, "the graph is empty")
	*given(result, "model") = 0
	maps.Copy(flags, flagsOf(graphOptions, keys, values, n))
	var file []byte
	c.unlocked(func() { file = compile(filepath.Join(c.root, simcann.Compiler), g.path, flags) })
	*result = c.add(&modelBuffer{file})
}

func compile(compiler, air string, flags map[string]string) []byte {
	folder, err := os.MkdirTemp("", "belay-ge-")
	require(err == nil, errInternal, "%v", err)
	defer os.RemoveAll(folder)
	cmd := exec.Command(compiler, "--framework=1", "--model="+air, "--output="+filepath.Join(folder, "model"))
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		cmd.Args = append(cmd.Args, "--"+flag+"="+flags[flag])
	}
	output, err := cmd.CombinedOutput()
	require(err == nil, errInternal, "%v\n%s", err, strings.TrimSpace(string(output)))
	written, err := os.ReadDir(folder)
	require(len(written) == 1, errInternal, "the compiler wrote %d files (%v)", len(written), err)
	file, err := os.ReadFile(filepath.Join(folder, written[0].Name()))
	require(err == nil, errInternal, "%v", err)
	return file
}

func (c *call) geSaveModel(stem text, h handle) {
	err := os.WriteFile(stem.read("the file name")+".om", get[*modelBuffer](c, h).file, 0o600)
	require(err == nil, errInvalidFile, "%v", err)
}

func (c *call) geModelLength(h handle) uint64 { return uint64(len(get[*modelBuffer](c, h).file)) }
func (c *call) geDestroyModel(h handle)       { remove[*modelBuffer](c, h) }

// geErrorText gives an empty text where AscendCL gives null.
func (c *call) geErrorText() text { return cmp.Or(c.aclGetRecentErrMsg(), c.text("")) }
