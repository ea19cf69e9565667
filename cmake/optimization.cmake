# How hard each part is optimized. Only loops that set the pace gain from -O3. The rest builds faster without it, and
# keeps the stripped library under 8 MB.
function(scull_optimize_layers options)
  foreach(layer IN LISTS ARGN)
    target_compile_options(scull_${layer} PRIVATE $<$<CONFIG:Release>:${options}>)
  endforeach()
endfunction()

# Takes patterns. A precompiled header suits -O2 and -O3 alike, but not -Os beside them.
function(scull_optimize_files options)
  file(GLOB files ${ARGN})
  set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:${options}>")
  if(NOT options STREQUAL -Os)
    list(FILTER files EXCLUDE REGEX "/kernels/(cpu/.*|portable/.*|[^/]*)$")
  endif()
  set_source_files_properties(${files} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Neither changes a value. Without them, no loop with a square root or a choice is vectorized.
target_compile_options(scull_kernels PRIVATE -fno-math-errno -fno-trapping-math)
# A second, narrower vector loop for each remainder, and a cold twin of each function, cost much room for no gain.
target_compile_options(scull_kernels PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0 -fno-reorder-blocks-and-partition>)
# These kernels' loops are short, full of branches, or in other files.
scull_optimize_files(-O2
  kernels/views.cc kernels/broadcast_index.cc kernels/fractional_sides.cc kernels/array_kernels.cc kernels/op_sweeps.cc kernels/cpu/decoding/*.cc kernels/cpu/detection/*.cc kernels/cpu/*/*_loss.cc
  kernels/cpu/image/regions.cc kernels/cpu/image/pools.cc kernels/cpu/integer/integer_winograd.cc kernels/cpu/integer/layers.cc kernels/cpu/integer/pointwise.cc
  kernels/cpu/math/matmul.cc kernels/cpu/math/linear_algebra.cc kernels/cpu/math/scans.cc kernels/cpu/norm/batch_norm.cc
  kernels/cpu/optimizer/optimizers.cc kernels/cpu/sort/order_statistics.cc
  kernels/cpu/sort/unique.cc kernels/portable/decoding/*.cc kernels/portable/nn/*.cc kernels/portable/tensor/*.cc
  kernels/portable/math/norms.cc kernels/portable/math/special.cc kernels/portable/math/tensor_products.cc
  kernels/portable/sequence/im2sequence.cc kernels/portable/sequence/sequence_enumerate.cc)
scull_optimize_files("-O2;-ftree-vectorize" kernels/cpu/nn/activation.cc)
# Eigen's FFT is recursive, and no faster for being inlined into itself. Its complex products need no second try
# for infinities, which spoil a spectrum anyway.
scull_optimize_files("-O2;$<$<CXX_COMPILER_ID:GNU>:--param=max-inline-recursive-depth=0;-fcx-limited-range>"
                     kernels/cpu/signal/fourier.cc)
set_source_files_properties(kernels/cpu/signal/fourier.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# What every model passes through as it is loaded, planned and run.
scull_optimize_layers(-O2 framework executor)
scull_optimize_files(-O2 formats/from_proto.cc formats/parameter_file.cc formats/pir/graph.cc formats/pir/emitter.cc
                     formats/pir/translate.cc)
scull_optimize_files("-O2;-ftree-vectorize" quantization/ranges.cc quantization/rounding.cc quantization/statistics.cc)

# What runs once, or spends its time in the kernels and on the disk.
scull_optimize_layers(-Os formats operators training quantization bindings_c)
scull_optimize_files(-Os
  framework/backward.cc framework/compose.cc framework/cpu_quota.cc framework/grad*.cc framework/op_schema.cc
  framework/op_support.cc framework/plugin.cc framework/program_builder.cc framework/region_gradients.cc
  framework/graph/export.cc framework/graph/print.cc framework/graph/verify.cc executor/tape.cc
  executor/passes/fuse_attention.cc executor/passes/fuse_chains.cc executor/passes/grow_caches.cc
  executor/passes/hoist_invariants.cc executor/passes/hoist_quantizers.cc
  executor/passes/integer_layers.cc executor/passes/keep_levels.cc
  executor/passes/quantizers.cc distributed/insert_collectives.cc distributed/ranks.cc
  executor/passes/nhwc_gradients.cc executor/passes/guard_updates.cc executor/passes/fuse_activated_norms.cc executor/passes/sparse_table_gradients.cc
  framework/attribute.cc kernels/cpu/control/debugging.cc kernels/whole_array_kernels.cc
  executor/late_placement.cc executor/left_to_cpu.cc executor/placement.cc)

# Clang's optimizer takes more than six minutes over register tiles that are full of a sanitizer's checks.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_source_files_properties(
    kernels/cpu/product/microkernel.cc kernels/cpu/product/paired_loops.cc kernels/cpu/fused/depthwise.cc
    kernels/cpu/fused/fourier_transforms.cc kernels/cpu/integer/dots.cc kernels/cpu/integer/requantize.cc
    PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()
