#include <cublas_v2.h>

#include <cmath>
#include <limits>
#include <vector>

#include "scull/error.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace host_device {
namespace {

bool IsFast(cublasComputeType_t arithmetic) {
  return arithmetic == CUBLAS_COMPUTE_32F_FAST_16F || arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32;
}

// Both fast formats keep 11 bits, and ties round to even. float16 also has a narrow range.
template <typename T>
T Rounded(T factor, cublasComputeType_t arithmetic) {
  constexpr int kLeastExponent = -14;
  constexpr T kLargest = 65504;
  if (!IsFast(arithmetic) || !std::isnormal(factor)) return factor;
  const bool is_half = arithmetic == CUBLAS_COMPUTE_32F_FAST_16F;
  const int last_bit = (is_half ? std::max(std::ilogb(factor), kLeastExponent) : std::ilogb(factor)) - 10;
  const T rounded = std::ldexp(std::nearbyint(std::ldexp(factor, -last_bit)), last_bit);
  return is_half && std::abs(rounded) > kLargest ? rounded * std::numeric_limits<T>::infinity() : rounded;
}

// Column-major matrices, each of which has `rows` and `columns` once `op` is applied. They lie `stride`
// apart, or where a table on the device says.
struct Operand {
  size_t element_size() const { return type == CUDA_R_64F ? sizeof(double) : sizeof(float); }
  int64_t Offset(int64_t row, int64_t column) const {
    return op == CUBLAS_OP_N ? row + column * leading : column + row * leading;
  }
  size_t matrix_bytes() const { return (Offset(rows - 1, columns - 1) + 1) * element_size(); }

  bool IsValid(int64_t count, cublasComputeType_t arithmetic) const {
    if ((type == CUDA_R_64F) != (arithmetic == CUBLAS_COMPUTE_64F)) return false;
    if (std::min(rows, columns) < 1 || leading < (op == CUBLAS_OP_N ? rows : columns)) return false;
    if (table != nullptr) return IsOnDevice(table, count * sizeof *table);
    return stride > 0 && IsOnDevice(first, (count - 1) * stride * element_size() + matrix_bytes());
  }

  template <typename T>
  T* Matrix(int64_t entry, cublasComputeType_t arithmetic) const {
    if (table == nullptr) return static_cast<T*>(const_cast<void*>(first)) + entry * stride;
    SCULL_CHECK(IsOnDevice(table[entry], matrix_bytes()),
                "cuBLAS was given a matrix outside the device's memory");
    SCULL_CHECK(!IsFast(arithmetic) || reinterpret_cast<uintptr_t>(table[entry]) % 16 == 0,
                "cuBLAS was given a misaligned matrix for its fast arithmetic");
    return static_cast<T*>(const_cast<void*>(table[entry]));
  }

  // Column after column.
  template <typename T>
  std::vector<T> Factors(int64_t entry, cublasComputeType_t arithmetic) const {
    const T* matrix = Matrix<T>(entry, arithmetic);
    std::vector<T> factors(rows * columns);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row)
        factors[column * rows + row] = Rounded(matrix[Offset(row, column)], arithmetic);
    }
    return factors;
  }

  cudaDataType type;
  cublasOperation_t op;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  const void* first = nullptr;
  int64_t stride = 0;
  const void* const* table = nullptr;
};

struct Gemm {
  cublasStatus_t Enqueue(cublasHandle_t handle, const void* alpha, const void* beta) const {
    const auto is_valid = [&](const Operand& each) { return each.IsValid(count, arithmetic); };
    if (!IsCurrent() || count < 1 || !is_valid(a) || !is_valid(b) || !is_valid(c))
      return CUBLAS_STATUS_INVALID_VALUE;
    const auto enqueue = [&]<typename T>(T) {
      EnqueueKernel({dim3(), dim3(), handle->stream},
                    [*this, scale = *static_cast<const T*>(alpha), kept = *static_cast<const T*>(beta)] {
                      for (int64_t entry = 0; entry < count; ++entry) Compute(entry, scale, kept);
                    });
    };
    c.type == CUDA_R_64F ? enqueue(double{}) : enqueue(float{});
    return CUBLAS_STATUS_SUCCESS;
  }

  template <typename T>
  void Compute(int64_t entry, T scale, T kept) const {
    const std::vector<T> left = a.Factors<T>(entry, arithmetic), right = b.Factors<T>(entry, arithmetic);
    T* results = c.Matrix<T>(entry, arithmetic);
    std::vector<T> sums;
    for (int64_t column = 0; column < c.columns; ++column, results += c.leading) {
      sums.assign(c.rows, 0);
      for (int64_t depth = 0; depth < b.rows; ++depth) {
        // A GPU fuses each multiply with its add, so a float32 product is not rounded by itself.
        const double factor = right[column * b.rows + depth];
        for (int64_t row = 0; row < c.rows; ++row)
          sums[row] = static_cast<T>(sums[row] + left[depth * c.rows + row] * factor);
      }
      for (int64_t row = 0; row < c.rows; ++row)
        results[row] = scale * sums[row] + (kept == 0 ? 0 : kept * results[row]);
    }
  }

  Operand a;
  Operand b;
  Operand c;
  int64_t count;
  cublasComputeType_t arithmetic;
};

}  // namespace
}  // namespace host_device

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t op_a,
                                             cublasOperation_t op_b, int64_t m, int64_t n, int64_t k,
                                             const void* alpha, const void* a, cudaDataType type_a,
                                             int64_t lda, int64_t stride_a, const void* b,
                                             cudaDataType type_b, int64_t ldb, int64_t stride_b,
                                             const void* beta, void* c, cudaDataType type_c, int64_t ldc,
                                             int64_t stride_c, int64_t count, cublasComputeType_t arithmetic,
                                             cublasGemmAlgo_t /*algorithm*/) {
  const host_device::Gemm gemm{{type_a, op_a, m, k, lda, a, stride_a},
                               {type_b, op_b, k, n, ldb, b, stride_b},
                               {type_c, CUBLAS_OP_N, m, n, ldc, c, stride_c},
                               count,
                               arithmetic};
  return gemm.Enqueue(handle, alpha, beta);
}

cublasStatus_t cublasGemmBatchedEx_64(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                                      int64_t m, int64_t n, int64_t k, const void* alpha,
                                      const void* const* a, cudaDataType type_a, int64_t lda,
                                      const void* const* b, cudaDataType type_b, int64_t ldb,
                                      const void* beta, void* const* c, cudaDataType type_c, int64_t ldc,
                                      int64_t count, cublasComputeType_t arithmetic,
                                      cublasGemmAlgo_t /*algorithm*/) {
  host_device::Gemm gemm{{type_a, op_a, m, k, lda},
                         {type_b, op_b, k, n, ldb},
                         {type_c, CUBLAS_OP_N, m, n, ldc},
                         count,
                         arithmetic};
  gemm.a.table = a;
  gemm.b.table = b;
  gemm.c.table = c;
  return gemm.Enqueue(handle, alpha, beta);
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an unsupported value or parameter"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (!host_device::IsCurrent()) return CUBLAS_STATUS_INVALID_VALUE;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}
