#pragma once

#include "kernels/cpu/product/panels.h"

// The tuned products, for float and double.
// Each element's terms are added in one order whatever the thread count.
namespace scull::cpu {

// Which way a convolution runs: from its input to its output, or from gradient to gradient.
enum class Direction : int8_t { kForward = 1, kBackward = -1 };

// A matrix [rows, taps * width] that is never built: each row is `taps` pieces that lie anywhere in memory.
template <typename T>
class GatheredMatrix {
 public:
  GatheredMatrix(int64_t rows, int64_t taps, int64_t width) : rows_(rows), taps_(taps), width_(width) {}

  int64_t rows() const { return rows_; }
  int64_t taps() const { return taps_; }
  int64_t width() const { return width_; }

  // Sets pieces[tap * count + i] to that piece of row `first` + i.
  virtual void Locate(int64_t first, int64_t count, const T** pieces) const = 0;

 protected:
  ~GatheredMatrix() = default;

 private:
  int64_t rows_;
  int64_t taps_;
  int64_t width_;
};

template <typename T>
class DenseRows final : public GatheredMatrix<T> {
 public:
  explicit DenseRows(const MatrixView<T>& matrix)
      : GatheredMatrix<T>(matrix.rows, 1, matrix.columns), matrix_(matrix) {}

  void Locate(int64_t first, int64_t count, const T** pieces) const override {
    for (int64_t i = 0; i < count; ++i) pieces[i] = matrix_.data + (first + i) * matrix_.row_stride;
  }

 private:
  MatrixView<T> matrix_;
};

// Where a product's rows go, and what happens to them on the way.
template <typename T>
struct Destination {
  T* first;
  int64_t stride;
  Write write = Write::kOverwrite;
  Epilogue<T> epilogue{};
  // Trained networks have dead channels, whose weights have decayed into denormals, which are slow.
  bool flushes_denormals = false;
};

// out [left.rows, right.columns] = left * right
template <typename T>
void Multiply(CpuContext& cpu, const GatheredMatrix<T>& left, const Panels<T>& right,
              const Destination<T>& out);

template <typename T>
void Multiply(CpuContext& cpu, const GatheredMatrix<T>& left, const Panels<T>& right, T* out, Write write,
              const Epilogue<T>& epilogue = {}) {
  Multiply(cpu, left, right, Destination<T>{out, right.columns(), write, epilogue});
}

// out [pieces.rows, pieces.width] = the sum of each row's pieces
template <typename T>
void SumTaps(CpuContext& cpu, const GatheredMatrix<T>& pieces, T* out, const Epilogue<T>& epilogue);

// out [left.taps * left.width, right.columns] = transpose(left) * right
template <typename T>
void MultiplyTransposed(CpuContext& cpu, const GatheredMatrix<T>& left, const MatrixView<T>& right, T* out,
                        Write write);

// `right` is read only if `packed_right` is null.
template <typename T>
void Multiply(CpuContext& cpu, const MatrixView<T>& left, const MatrixView<T>& right,
              const Panels<T>* packed_right, T* out, Write write);

}  // namespace scull::cpu
