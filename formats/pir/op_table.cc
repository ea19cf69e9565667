#include "formats/pir/op_table.h"

#include <algorithm>
#include <unordered_map>

#include "formats/pir/bridges.h"
#include "formats/pir/constant_bridges.h"
#include "scull/error.h"

namespace scull::internal::pir {
namespace {

// Each field is a list of words. `a>b` is called a in PIR and b in Paddle 2.6.
struct Row {
  // Each has a second spelling with a final _,
  // which overwrites the first operand unless it is the one listed.
  std::string_view ops;
  // By position: a slot, `=attribute` for one that stands for an attribute,
  // or `-` for one that is not needed.
  // `&` in front marks another operand than the first as the one to overwrite.
  std::string_view operands;
  // By position: a slot, or `Slot=Input` for the next value of an input.
  // Slots that are left over get temporaries.
  std::string_view results = "Out";
  // `-a` cannot change the result, `a=1` is added, and `a?1` is refused at any other value, as is an
  // attribute that is not listed.
  std::string_view attrs{};
  Bridge bridge = nullptr;
};

constexpr Row kRows[] = {
    // Constants and copies
    {"full>fill_constant", "-", "Out", "shape dtype value", Fill},
    {"full_with_tensor>fill_constant", "=value =shape", "Out", "dtype", Fill},
    {"empty>fill_constant", "=shape", "Out", "dtype value=0", Fill},
    {"full_batch_size_like>fill_constant_batch_size_like", "Input", "Out",
     "shape dtype value input_dim_idx output_dim_idx", Fill},
    {"full_like>fill_any_like", "X =value", "Out", "dtype", FillLike},
    {"empty_like>fill_any_like", "X", "Out", "dtype"},
    {"full_int_array>assign_value", "", "Out", "value>values dtype", ListValues},
    {"assign_value", "-", "Out", "shape values dtype", ListValues},
    {"arange>range", "Start End Step", "Out", "-dtype", Range},
    {"linspace", "Start Stop Num", "Out", "dtype"},
    {"eye", "=num_rows =num_columns", "Out", "dtype"},
    {"uniform>uniform_random", "=shape =min =max", "Out", "dtype seed"},
    {"gaussian>gaussian_random", "=shape", "Out", "dtype seed mean std"},
    {"truncated_gaussian_random", "", "Out", "shape dtype seed mean std a b"},
    {"assign share_data_>assign memcpy>assign", "X", "Out", "-dst_place_type"},
    {"assign_out_>assign", "X &-"},
    {"cast", "X", "Out", "dtype>out_dtype", NoteInputDType},
    {"shape64>shape", "Input", "Out", "", Shape64},
    {"shape numel>size", "Input"},

    // Functions of one element
    {"abs ceil floor sign reciprocal sqrt rsqrt square exp expm1 log log2 log10 log1p erf", "X"},
    {"sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh logical_not bitwise_not", "X"},
    {"relu relu6 sigmoid logsigmoid silu swish hardswish>hard_swish softsign tanh_shrink", "X"},
    {"isnan>isnan_v2 isinf>isinf_v2 isfinite>isfinite_v2", "X"},
    {"round", "X", "Out", "decimals"},
    {"elu celu", "X", "Out", "alpha"},
    {"selu", "X", "Out", "scale alpha"},
    {"gelu", "X", "Out", "approximate"},
    {"leaky_relu", "X", "Out", "negative_slope>alpha"},
    {"hardsigmoid>hard_sigmoid", "X", "Out", "slope offset"},
    {"hardshrink>hard_shrink", "X", "Out", "threshold"},
    {"softshrink", "X", "Out", "threshold>lambda"},
    {"hardtanh>brelu", "X", "Out", "t_min t_max"},
    {"thresholded_relu", "X", "Out", "threshold value"},
    {"softplus", "X", "Out", "beta threshold"},
    {"mish", "X", "Out", "lambda>threshold"},
    {"stanh", "X", "Out", "scale_a scale_b"},
    {"logit", "X", "Out", "eps"},
    {"pow", "X", "Out", "y>factor", Power},
    {"scale", "X =scale", "Out", "bias bias_after_scale", Scale},
    {"clip", "X =min =max"},
    {"increment", "X", "Out", "value>step"},
    {"prelu", "X Alpha", "Out", "data_format mode"},

    // Functions of several
    {"add>elementwise_add subtract>elementwise_sub multiply>elementwise_mul divide>elementwise_div", "X Y"},
    {"elementwise_pow remainder>elementwise_mod maximum>elementwise_max minimum>elementwise_min", "X Y"},
    {"fmax>elementwise_fmax fmin>elementwise_fmin", "X Y"},
    {"floor_divide>elementwise_div", "X Y", "Out", "", FloorDivide},
    {"equal not_equal less_than less_equal greater_than greater_equal", "X Y"},
    {"logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "X Y"},
    {"where", "Condition &X Y"},
    {"masked_fill>where", "Y Condition X", "Out", "", MaskedFill},
    {"add_n>sum", "X"},
    {"swiglu", "X Y"},
    {"matmul>matmul_v2", "X Y", "Out", "transpose_x>trans_x transpose_y>trans_y"},
    {"linear_v2>matmul_v2", "X Y Bias", "Out", "transpose_weight>trans_y", Linear},
    {"matmul_with_flatten>mul", "X Y", "Out", "x_num_col_dims y_num_col_dims"},
    {"bmm dot", "X Y"},

    // Along axes
    {"sum>reduce_sum", "X =dim", "Out", "keepdim>keep_dim dtype>out_dtype", Sum},
    {"mean>reduce_mean max>reduce_max min>reduce_min", "X =dim", "Out", "keepdim>keep_dim"},
    {"prod>reduce_prod", "X =dim", "Out", "keepdim>keep_dim keep_dim reduce_all"},
    {"all>reduce_all any>reduce_any amax>reduce_amax amin>reduce_amin", "X", "Out",
     "axis>dim keepdim>keep_dim"},
    {"frobenius_norm>reduce_sum", "X =dim", "Out", "keep_dim reduce_all", FrobeniusNorm},
    {"mean_all>mean squared_l2_norm", "X"},
    {"logsumexp", "X", "Out", "axis keepdim reduce_all"},
    {"p_norm", "X", "Out", "porder axis epsilon keepdim asvector"},
    {"norm", "X", "Out Norm", "axis epsilon is_test"},
    {"clip_by_norm", "X", "Out", "max_norm"},
    {"argmax>arg_max argmin>arg_min", "X =axis", "Out", "keepdims flatten dtype"},
    {"cumsum", "X =axis", "Out", "flatten exclusive reverse"},
    {"softmax log_softmax", "X", "Out", "axis"},
    {"argsort", "X", "Out Indices", "axis descending -stable"},
    {"topk>top_k_v2", "X =k", "Out Indices", "axis largest sorted"},

    // Shapes
    {"reshape>reshape2", "X =shape", "Out XShape"},
    {"squeeze>squeeze2 unsqueeze>unsqueeze2", "X =axes", "Out XShape"},
    {"flatten>flatten_contiguous_range", "X", "Out XShape", "start_axis stop_axis"},
    {"transpose>transpose2", "X", "Out XShape", "perm>axis"},
    {"concat", "X =axis"},
    {"stack", "X", "Y", "axis"},
    {"split", "X =sections =axis", "Out", "", Sections},
    {"split_with_num>split", "X =axis", "Out", "num"},
    {"unstack", "X", "Y", "axis num"},
    {"unbind", "X", "Out", "axis"},
    {"expand>expand_v2", "X =shape"},
    {"expand_as>expand_as_v2", "X Y", "Out", "target_shape", ExpandAs},
    {"broadcast_tensors", "X", "Out", "", BroadcastTensors},
    {"tile", "X =repeat_times"},
    {"meshgrid", "X"},
    {"pad", "X =pad_value", "Out", "paddings"},
    {"pad3d", "X =paddings", "Out", "mode pad_value>value data_format"},
    {"flip", "X", "Out", "axis"},
    {"roll", "X =shifts", "Out", "axis"},
    {"tril>tril_triu", "X", "Out", "diagonal lower=1"},
    {"triu>tril_triu", "X", "Out", "diagonal lower=0"},

    // Indexing
    {"slice", "Input =starts =ends", "Out", "axes -infer_flags decrease_axis", Slice},
    {"strided_slice", "Input =starts =ends =strides", "Out", "axes", Slice},
    {"set_value", "Input =starts =ends =steps", "Out", "axes decrease_axes none_axes shape values", SetValue},
    {"set_value_with_tensor>set_value", "Input ValueTensor =starts =ends =steps", "Out",
     "axes decrease_axes none_axes", SetValue},
    {"gather", "X Index =axis"},
    {"index_select", "X Index", "Out", "axis>dim"},
    {"take_along_axis", "Input Index", "Result", "axis>Axis"},
    {"gather_nd index_sample", "X Index"},
    {"scatter", "X Ids Updates", "Out", "overwrite"},
    {"scatter_nd_add", "X Index Updates"},
    {"masked_select", "X Mask", "Y"},
    {"nonzero>where_index", "Condition"},
    {"one_hot>one_hot_v2", "X =depth"},
    {"embedding>lookup_table_v2", "Ids W", "Out", "padding_idx -sparse"},

    // Layers
    {"conv2d depthwise_conv2d", "Input Filter", "Output",
     "strides paddings padding_algorithm dilations groups data_format"},
    {"conv2d_transpose depthwise_conv2d_transpose", "Input Filter =output_size", "Output",
     "strides paddings output_padding padding_algorithm dilations groups data_format"},
    {"pool2d", "X =ksize", "Out",
     "strides paddings padding_algorithm ceil_mode exclusive data_format pooling_type global_pooling "
     "adaptive"},
    {"max_pool2d_with_index", "X", "Out Mask",
     "kernel_size>ksize strides paddings global_pooling adaptive ceil_mode?0"},
    {"batch_norm_", "X Mean Variance Scale Bias",
     "Y MeanOut=Mean VarianceOut=Variance SavedMean SavedVariance",
     "is_test momentum epsilon data_format>data_layout use_global_stats trainable_statistics"},
    {"layer_norm", "X Scale Bias", "Y Mean Variance", "epsilon begin_norm_axis"},
    {"instance_norm", "X Scale Bias", "Y SavedMean SavedVariance", "epsilon"},
    {"group_norm", "X Scale Bias", "Y Mean Variance", "epsilon groups data_format>data_layout"},
    {"dropout", "X Seed =dropout_prob", "Out Mask",
     "p>dropout_prob is_test mode>dropout_implementation seed fix_seed"},
    {"nearest_interp>nearest_interp_v2 linear_interp>linear_interp_v2 bilinear_interp>bilinear_interp_v2 "
     "bicubic_interp>bicubic_interp_v2 trilinear_interp>trilinear_interp_v2",
     "X OutSize SizeTensor Scale", "Out",
     "data_format>data_layout out_d out_h out_w scale interp_method align_corners align_mode", Interpolate},
    {"grid_sample>grid_sampler", "X Grid", "Output", "mode padding_mode align_corners"},
    {"pixel_shuffle", "X", "Out", "upscale_factor data_format"},
    {"pixel_unshuffle", "X", "Out", "downscale_factor data_format"},
    {"shuffle_channel", "X", "Out", "group"},
    {"affine_channel", "X Scale Bias", "Out", "data_layout"},
    {"channel_shuffle", "X", "Out", "groups data_format"},
    {"quantize_linear dequantize_linear quantize_linear_>quantize_linear "
     "dequantize_linear_>dequantize_linear",
     "X Scale ZeroPoint - -", "Y",
     "quant_axis bit_length -qmin qmax round_type is_test?1 is_test=1 only_observer", Quantize},
    {"fake_quantize_dequantize_abs_max", "X", "Out OutScale", "bit_length round_type"},
    {"fake_channel_wise_quantize_dequantize_abs_max", "X", "Out OutScale",
     "bit_length round_type quant_axis"},
    {"fake_quantize_dequantize_moving_average_abs_max_", "X InScale - -", "Out OutScale",
     "moving_rate bit_length round_type is_test?1 is_test=1"},
    {"cross_entropy_with_softmax>softmax_with_cross_entropy", "Logits Label", "Softmax Loss",
     "soft_label use_softmax numeric_stable_mode ignore_index axis"},
    {"accuracy", "Out Indices Label", "Accuracy Correct Total"},

    // Sequences
    {"rnn_", "Input PreState WeightList SequenceLength -", "Out DropoutState State Reserve",
     "dropout_prob is_bidirec input_size hidden_size num_layers mode seed is_test"},
    {"viterbi_decode", "Input Transition Length", "Scores Path", "include_bos_eos_tag"},
    {"sequence_mask", "X =maxlen", "Y", "out_dtype", SequenceMask},
    {"sequence_conv", "X PaddingData Filter", "Out",
     "context_length>contextLength context_start>contextStart context_stride>contextStride "
     "padding_trainable>paddingTrainable"},
    {"sequence_pool", "X", "Out MaxIndex", "is_test pooltype pad_value"},
    {"sequence_expand", "X Y", "Out", "ref_level"},
    {"sequence_softmax", "X"},

    // Detection
    {"prior_box", "Input Image", "Boxes Variances",
     "min_sizes max_sizes aspect_ratios variances flip clip step_w step_h offset "
     "min_max_aspect_ratios_order"},
    {"box_coder", "PriorBox PriorBoxVar TargetBox", "OutputBox", "code_type box_normalized axis variance"},
    {"yolo_box", "X ImgSize", "Boxes Scores",
     "anchors class_num conf_thresh downsample_ratio clip_bbox scale_x_y iou_aware iou_aware_factor"},
    {"multiclass_nms3", "BBoxes Scores RoisNum", "Out Index NmsRoisNum",
     "score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta background_label"},
    {"matrix_nms", "BBoxes Scores", "Out Index RoisNum",
     "score_threshold nms_top_k keep_top_k post_threshold use_gaussian gaussian_sigma background_label "
     "normalized"},
    {"roi_align", "X ROIs RoisNum", "Out", "pooled_height pooled_width spatial_scale sampling_ratio aligned"},
};

Rule::Words Split(std::string_view text) {
  Rule::Words words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

std::unordered_map<std::string, Rule> ReadTable() {
  std::unordered_map<std::string, Rule> rules;
  for (const Row& row : kRows) {
    Rule rule{{}, Split(row.operands), Split(row.results), Split(row.attrs), row.bridge, -1};
    int marked = -1;
    for (int i = 0; i < std::ssize(rule.operands); ++i) {
      if (rule.operands[i].starts_with('&')) rule.operands[marked = i].remove_prefix(1);
    }
    for (const std::string_view word : Split(row.ops)) {
      std::string_view name = word.substr(0, word.find('>'));
      const bool spares_first = name.ends_with('_');
      if (spares_first) name.remove_suffix(1);
      rule.type = word.find('>') == std::string_view::npos ? name : word.substr(word.find('>') + 1);
      rule.overwritten_operand = -1;
      rules.emplace(Format("pd_op.{}", name), rule);
      rule.overwritten_operand = spares_first ? marked : std::max(marked, 0);
      rules.emplace(Format("pd_op.{}_", name), rule);
    }
  }
  return rules;
}

}  // namespace

const Rule* FindRule(const std::string& name) {
  static const auto rules = ReadTable();
  const auto found = rules.find(name);
  return found == rules.end() ? nullptr : &found->second;
}

}  // namespace scull::internal::pir
