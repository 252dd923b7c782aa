package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"unsafe"

	"github.com/belay/belay/ascend/internal/dl"
	"github.com/belay/belay/internal/fault"
)

// childVariable makes a process the compiler of the GE route. The request is on its standard input.
const childVariable = "BELAY_GE_CHILD"

// GE's compiler starts Python, keeps global state and may crash, so it runs in a second process of this very
// executable. Taking over here, before main, lets that work in any program that uses belay.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// geRequest is what the child is told.
type geRequest struct {
	Libraries     []string
	Global, Graph map[string]string // the options of BuildInitialize and of BuildModel
}

// geOptions gives, for each of atc's flags, GE's name for it and the call that takes it.
var geOptions = map[string]struct {
	key    string
	global bool
}{
	"soc_version":             {"ge.socVersion", true},
	"precision_mode_v2":       {"ge.exec.precision_mode_v2", true},
	"allow_hf32":              {"ge.exec.allow_hf32", true},
	"aicore_num":              {"ge.aicoreNum", true},
	"buffer_optimize":         {"ge.bufferOptimize", true},
	"deterministic":           {"ge.deterministic", true},
	"enable_small_channel":    {"ge.enableSmallChannel", true},
	"fusion_switch_file":      {"ge.fusionSwitchFile", true},
	"host_env_cpu":            {"ge.host_env_cpu", true},
	"host_env_os":             {"ge.host_env_os", true},
	"op_select_implmode":      {"ge.opSelectImplmode", true},
	"optypelist_for_implmode": {"ge.optypelistForImplmode", true},
	"dynamic_batch_size":      {"ge.dynamicBatchSize", false},
	"dynamic_dims":            {"ge.dynamicDims", false},
	"dynamic_image_size":      {"ge.dynamicImageSize", false},
	"input_format":            {"input_format", false},
	"input_shape":             {"input_shape", false},
	"insert_op_conf":          {"ge.insertOpFile", false},
	"log":                     {"log", false},
	"op_precision_mode":       {"ge.exec.op_precision_mode", false},
}

func (c *Compiler) geCommand(ctx context.Context, job *Job) (*exec.Cmd, error) {
	libraries, err := c.CANN.GELibraries()
	if err != nil {
		return nil, err
	}
	request := geRequest{libraries, map[string]string{}, map[string]string{}}
	flags := job.flags()
	for _, flag := range sortedKeys(flags) {
		switch option, ok := geOptions[flag]; {
		case !ok:
			return nil, fault.Unsupported("the ge route cannot pass on atc's --%s; use --route atc", flag)
		case option.global:
			request.Global[option.key] = flags[flag]
		default:
			request.Graph[option.key] = flags[flag]
		}
	}
	input, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(c.CANN.Environ(), childVariable+"=1")
	cmd.Stdin = bytes.NewReader(input)
	return cmd, nil
}

// geFunctions are GE's C wrappers. A test holds them to the published ABI.
type geFunctions struct {
	Initialize func(keys, values **byte, n int32) uint32 `c:"GeApiWrapper_OfflineCompile_BuildInitialize"`
	Finalize   func()                                    `c:"GeApiWrapper_OfflineCompile_BuildFinalize"`

	CreateGraph  func(name string) uintptr               `c:"GeApiWrapper_Graph_CreateGraph"`
	LoadFromAir  func(graph uintptr, path string) uint32 `c:"GeApiWrapper_Graph_LoadFromAir"`
	DestroyGraph func(graph uintptr)                     `c:"GeApiWrapper_Graph_DestroyGraph"`

	Build func(g uintptr, keys, values **byte, n int32, m *uintptr) uint32 `c:"GeApiWrapper_OfflineCompile_BuildModel"`

	Save         func(path string, model uintptr) uint32 `c:"GeApiWrapper_OfflineCompile_SaveModel"`
	DestroyModel func(model uintptr)                     `c:"GeApiWrapper_ModelBuffer_Destroy"`

	ErrorText func() string `c:"GeApiWrapper_GEGetErrorMsg" optional:"true"`
}

// serve compiles the working folder's model. Package initialisation keeps it on one thread.
func serve() error {
	// The compiler's own children are not to take over.
	if err := os.Unsetenv(childVariable); err != nil {
		return err
	}
	var request geRequest
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return fmt.Errorf("%s is set, which only belay itself should do: %w", childVariable, err)
	}
	var ge geFunctions
	if err := dl.Bind(&ge, request.Libraries...); err != nil {
		return err
	}
	if withOptions(request.Global, ge.Initialize) != 0 {
		return ge.failure("OfflineCompile_BuildInitialize")
	}
	defer ge.Finalize()
	graph := ge.CreateGraph("belay")
	if graph == 0 {
		return ge.failure("Graph_CreateGraph")
	}
	defer ge.DestroyGraph(graph)
	if ge.LoadFromAir(graph, modelFile) != 0 {
		return ge.failure("Graph_LoadFromAir")
	}
	var model uintptr
	build := func(keys, values **byte, n int32) uint32 { return ge.Build(graph, keys, values, n, &model) }
	if withOptions(request.Graph, build) != 0 {
		return ge.failure("OfflineCompile_BuildModel")
	}
	defer ge.DestroyModel(model)
	if ge.Save(outputStem, model) != 0 {
		return ge.failure("OfflineCompile_SaveModel")
	}
	return nil
}

// failure names the call as an indented line, which makes it a part of GE's last message.
func (ge *geFunctions) failure(function string) error {
	var text string
	if ge.ErrorText != nil {
		text = strings.TrimSpace(ge.ErrorText())
	}
	return fmt.Errorf("%s\n  GeApiWrapper_%s failed", text, function)
}

// withOptions calls a function with options as two arrays of C strings.
func withOptions(options map[string]string, function func(keys, values **byte, n int32) uint32) uint32 {
	var pins runtime.Pinner
	defer pins.Unpin()
	text := func(s string) *byte {
		p := &append([]byte(s), 0)[0]
		pins.Pin(p)
		return p
	}
	var keys, values []*byte
	for _, key := range sortedKeys(options) {
		keys, values = append(keys, text(key)), append(values, text(options[key]))
	}
	return function(unsafe.SliceData(keys), unsafe.SliceData(values), int32(len(keys)))
}
