"""Lists by family the forward ops of the installed Paddle 3 that scull cannot read, as a Markdown table.

    python tools/missing_ops.py build/bin/scull

The families are model-labelled.
"""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

# The reader of JSON programs handles these itself.
STRUCTURAL = {
    "assert",
    "create_array",
    "data",
    "feed",
    "fetch",
    "if",
    "pylayer",
    "select_input",
    "select_output",
    "while",
}

# Paddle writes these as full and full_like.
NEVER_WRITTEN = {"ones", "ones_like", "zeros", "zeros_like"}

# An op belongs to the first family with a pattern that matches its whole name.
FAMILIES = {
    "Other accelerators and compilers": """
        .*_xpu add_group_norm_silu ap_.* cuda_graph cudnn_lstm fast_(ln|rms_norm) fusion_group npu_.*
        qkv_unpack_mha resnet_.* squeeze_excitation_block tensorrt_engine yolo_box_.*
    """,
    "oneDNN's own forms": """
        .*conv.d.*_bias onednn_.* fused_elementwise_.* fused_conv2d_add_act self_dp_attention
    """,
    "Attention and experts on GPUs": """
        .*attention.*(?<!_lstm)(?<!rank_attention) flash.* .*moe_.* .*expert.* assign_pos blha_.*
        cal_aux_loss calc_reduced_attn_scores .*_capacity number_count random_routing restrict_nonzero
    """,
    "Low precision on GPUs": """
        apply_per_channel_scale fp8_.* llm_int8_linear weight_(dequantize|only_linear)
    """,
    "Other fusions": "attention_lstm batched_gemm fused_.* gemm_epilogue",
    "Communication between ranks": """
        all_.* barrier broadcast c_.* comm_init_all dgc.* distributed_.* global_.* mp_.*
        partial_(allgather|recv|send) (recv|send)_v2 reduce reduce_scatter sync_.*_stream
    """,
    "Optimizers and loss scaling": """
        ada.* asgd average_accumulates check_finite_and_unscale coalesce_tensor decayed_adagrad dpsgd ftrl
        lamb .*momentum merged_adam [nr]adam rmsprop rprop sgd update_loss_scaling
    """,
    "Losses and metrics": "auc chunk_eval class_center_sample .*_loss .*cross_entropy.* nce warp.*",
    "Factorizations": "eig.* lstsq lu lu_.* matrix_rank.* qr svd.*",
    "Graph sampling": "graph_.* reindex_graph weighted_sample_neighbors",
    "Recommendation and sparse tables": """
        batch_fc cvm .*selected_rows .*hash lookup_table_dequant match_matrix_tensor partial_.*
        rank_attention shuffle_batch sparse_weight_embedding tdm_.*
    """,
    "Files and text": "decode_jpeg faster_tokenizer (load|save)_combine read_file",
    "The executor's own, and debugging": """
        .*check_(model_nan_inf|numerics) accuracy_check copy_to depend has_elements memcpy_.* nop
        seed shadow_.* share_var trans_layout
    """,
    "Others": ".*",
}


def ops_of_paddle() -> set[str]:
    package = importlib.util.find_spec("paddle")
    if package is None or package.origin is None:
        sys.exit("missing_ops.py needs Paddle 3")
    headers = Path(package.origin).parent.glob("include/paddle/fluid/pir/dialect/operator/ir/*.h")
    names = {name for header in headers for name in re.findall(r'"pd_op\.(\w+?)_?"', header.read_text())}
    return {name for name in names if not re.search(r"_grad($|_)|_s[pr]$", name)}


def tabulate(scull: str) -> str:
    known = subprocess.run([scull, "ops", "--pir"], check=True, capture_output=True, text=True).stdout.split()
    missing = sorted(ops_of_paddle() - set(known) - STRUCTURAL - NEVER_WRITTEN)
    lines = ["| family | ops |", "|---|---|"]
    for family, patterns in FAMILIES.items():
        members = [name for name in missing if re.fullmatch("|".join(patterns.split()), name)]
        missing = [name for name in missing if name not in members]
        if members:
            lines.append(f"| {family} | {', '.join(members)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(tabulate(sys.argv[1]))
