package atcflags

import (
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// treatment is what belay does with one of atc's flags.
type treatment int

const (
	obeyed     treatment = iota
	passedOn             // it tunes the real atc, and changes nothing in the simulator
	passedFile           // the same, and it names a file, whose text the program carries
	dropped              // it is about atc's own work or the card's memory, and cannot change a result
	refused              // it would change the result, unless it has its default
)

type rule struct {
	treatment treatment
	byDefault string
}

// flags lists every flag of atc, as of CANN 9.2.
var flags = map[string]rule{
	"help": {}, "model": {}, "framework": {}, "output": {}, "soc_version": {}, "log": {},
	"input_shape": {}, "input_shape_range": {}, "input_format": {}, "insert_op_conf": {},
	"dynamic_batch_size": {}, "dynamic_image_size": {}, "dynamic_dims": {},
	"precision_mode": {}, "precision_mode_v2": {}, "keep_dtype": {},
	"out_nodes": {}, "output_type": {}, "input_fp16_nodes": {},

	"aicore_num": {treatment: passedOn}, "buffer_optimize": {treatment: passedOn},
	"deterministic": {treatment: passedOn}, "enable_small_channel": {treatment: passedOn},
	"host_env_cpu": {treatment: passedOn}, "host_env_os": {treatment: passedOn},
	"op_select_implmode": {treatment: passedOn}, "optypelist_for_implmode": {treatment: passedOn},
	"fusion_switch_file": {treatment: passedFile}, "op_precision_mode": {treatment: passedFile},

	"ac_parallel_enable": {treatment: dropped}, "atomic_clean_policy": {treatment: dropped},
	"auto_tune_mode": {treatment: dropped}, "check_report": {treatment: dropped}, "debug_dir": {treatment: dropped},
	"deterministic_level": {treatment: dropped}, "device_id": {treatment: dropped},
	"disable_reuse_memory": {treatment: dropped}, "display_model_info": {treatment: dropped},
	"dump_mode": {treatment: dropped}, "enable_attr_compression": {treatment: dropped},
	"enable_single_stream": {treatment: dropped}, "export_compile_stat": {treatment: dropped},
	"h2d_overlapped_with_compute": {treatment: dropped}, "input_hint_shape": {treatment: dropped},
	"jit_compile": {treatment: dropped}, "mdl_bank_path": {treatment: dropped},
	"multi_stream_parallel_mode": {treatment: dropped}, "oo_constant_folding": {treatment: dropped},
	"oo_dead_code_elimination": {treatment: dropped}, "oo_level": {treatment: dropped},
	"op_bank_path": {treatment: dropped}, "op_compiler_cache_dir": {treatment: dropped},
	"op_compiler_cache_mode": {treatment: dropped}, "op_debug_config": {treatment: dropped},
	"op_debug_level": {treatment: dropped}, "quant_dumpable": {treatment: dropped},
	"save_original_model": {treatment: dropped}, "shape_generalized_build_mode": {treatment: dropped},
	"static_model_ops_lower_limit": {treatment: dropped}, "status_check": {treatment: dropped},
	"tiling_schedule_optimize": {treatment: dropped}, "topo_sorting_mode": {treatment: dropped},

	"allow_hf32": {refused, "false"}, "build_config": {refused, ""}, "cal_conf": {refused, ""},
	"cluster_config": {refused, ""}, "compress_weight_conf": {refused, ""}, "compression_optimize_conf": {refused, ""},
	"core_type": {refused, "AiCore"}, "customize_dtypes": {refused, ""}, "enable_compress_weight": {refused, "false"},
	"enable_scope_fusion_passes": {refused, ""}, "external_weight": {refused, "0"},
	"hccl_sub_comm_config":      {refused, ""},
	"is_input_adjust_hw_layout": {refused, "false"}, "is_output_adjust_hw_layout": {refused, "false"},
	"is_weight_clip": {refused, ""}, "json": {refused, ""}, "mode": {refused, "0"}, "modify_mixlist": {refused, ""},
	"om": {refused, ""}, "op_name_map": {refused, ""}, "optimization_switch": {refused, ""},
	"raw_ge_options": {refused, ""}, "raw_ge_options_ignore_unsupported": {refused, "false"}, "singleop": {refused, ""},
	"sparsity": {refused, "0"}, "target": {refused, ""}, "virtual_type": {refused, "0"}, "weight": {refused, ""},
}

// instead says what to use in place of a refused flag.
var instead = map[string]string{
	"customize_dtypes": "--keep_dtype keeps chosen nodes in float32",
	"modify_mixlist":   "--keep_dtype keeps chosen nodes, or every OpType::Name, in float32",
	"mode":             "belay check and belay inspect report on a model",
}

// precisions gives the meaning of each value of --precision_mode and of --precision_mode_v2.
var precisions = map[string]map[string]lowering.Precision{
	"precision_mode": {
		"force_fp16": lowering.FP16, "must_keep_origin_dtype": lowering.Origin,
		"force_fp32": lowering.CubeFP16InFP32Out, "cube_fp16in_fp32out": lowering.CubeFP16InFP32Out,
		"allow_mix_precision": lowering.MixedFloat16, "allow_mix_precision_fp16": lowering.MixedFloat16,
		"allow_mix_precision_bf16": lowering.MixedBFloat16,
		"allow_fp32_to_fp16":       lowering.AllowFP32ToFP16, "allow_fp32_to_bf16": lowering.AllowFP32ToBF16,
	},
	"precision_mode_v2": {
		"fp16": lowering.FP16, "origin": lowering.Origin, "cube_fp16in_fp32out": lowering.CubeFP16InFP32Out,
		"mixed_float16": lowering.MixedFloat16, "mixed_bfloat16": lowering.MixedBFloat16,
	},
}

var outputTypes = map[string]tensor.DType{
	"FP32": tensor.Float32, "FP16": tensor.Float16, "DOUBLE": tensor.Float64,
	"INT8": tensor.Int8, "INT16": tensor.Int16, "INT32": tensor.Int32, "INT64": tensor.Int64,
	"UINT8": tensor.Uint8, "UINT16": tensor.Uint16, "UINT32": tensor.Uint32, "UINT64": tensor.Uint64,
	"FP8E5M2": tensor.Float8E5M2, "FP8E4M3FN": tensor.Float8E4M3FN,
}
