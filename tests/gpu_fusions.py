"""The fused ops that Paddle can write on any machine, but has kernels for only on a GPU."""

GPU_FUSIONS = (
    "fused_embedding_eltwise_layernorm",
    "fused_fc_elementwise_layernorm",
    "fused_gemm_epilogue",
    "fusion_transpose_flatten_concat",
    "multihead_matmul",
    "skip_layernorm",
)
