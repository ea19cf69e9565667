// Everything here is computed in float64, so Eigen's factorizations are compiled only once.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <functional>
#include <optional>

#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/grain.h"
#include "operators/math/linear_systems.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using Matrix = Eigen::MatrixXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Lu = Eigen::PartialPivLU<Matrix>;

// An input, seen as a list of matrices.
class Matrices {
 public:
  Matrices(CpuContext& cpu, const Tensor& tensor, int64_t rows, int64_t columns)
      : elements_(CastTo<double>(cpu, tensor).data<double>()), rows_(rows), columns_(columns) {}
  Matrices(CpuContext& cpu, const Tensor& squares)
      : Matrices(cpu, squares, squares.shape().back(), squares.shape().back()) {}

  int64_t rows() const { return rows_; }
  Matrix operator[](int64_t index) const {
    return Eigen::Map<const RowMajor>(elements_ + index * rows_ * columns_, rows_, columns_);
  }

 private:
  const double* elements_;
  int64_t rows_;
  int64_t columns_;
};

void Store(const Matrix& matrix, int64_t index, double* results) {
  Eigen::Map<RowMajor>(results + index * matrix.size(), matrix.rows(), matrix.cols()) = matrix;
}

// Has compute(index, results) write its part of `out`, for each of `count` problems.
void ForEachProblem(CpuContext& cpu, int64_t count, int64_t rows, Tensor& out,
                    const std::function<void(int64_t, double*)>& compute) {
  constexpr int64_t kLeastCost = 32;
  auto* results = cpu.Scratch<double>(out.size());
  cpu.ParallelFor(count, GrainForMultiplies(rows * rows * kLeastCost), [&](const Part& part) {
    for (int64_t index = part.begin; index < part.end; ++index) compute(index, results);
  });
  CastTensor(cpu, Tensor::Wrap({DType::kFloat64, out.shape()}, results), out);
}

void MapSquares(CpuContext& cpu, const Tensor& x, Tensor& out,
                const std::function<Matrix(const Matrix&, int64_t)>& map) {
  const Matrices squares(cpu, x);
  const auto map_one = [&](int64_t index, double* results) {
    Store(map(squares[index], index), index, results);
  };
  ForEachProblem(cpu, x.shape().Count(0, x.rank() - 2), squares.rows(), out, std::cref(map_one));
}

// `index` is that of the matrix, for the message.
Matrix SolveByLu(const Matrix& matrix, const Matrix& sides, int64_t index) {
  const Lu lu(matrix);
  SCULL_CHECK((lu.matrixLU().diagonal().array() != 0).all(), "matrix {} is singular", index);
  return lu.solve(sides);
}

Matrix Identity(const Matrix& like) { return Matrix::Identity(like.rows(), like.cols()); }
Matrix Invert(const Matrix& matrix, int64_t index) { return SolveByLu(matrix, Identity(matrix), index); }

void Inverse(KernelContext& ctx) { MapSquares(ctx.cpu(), ctx.Input("Input"), ctx.Output("Output"), Invert); }

void MatrixPower(KernelContext& ctx) {
  const int64_t exponent = ctx.Int("n");
  MapSquares(ctx.cpu(), ctx.Input("X"), ctx.Output("Out"), [=](const Matrix& x, int64_t index) {
    Matrix square = exponent < 0 ? Invert(x, index) : x;
    std::optional<Matrix> power;
    for (int64_t left = exponent; left != 0; left /= 2) {
      if (left % 2 != 0) power = power ? Matrix(*power * square) : square;
      if (left / 2 != 0) square = Matrix(square * square);
    }
    return power.value_or(Identity(x));
  });
}

void Cholesky(KernelContext& ctx) {
  const bool is_upper = ctx.Bool("upper");
  MapSquares(ctx.cpu(), ctx.Input("X"), ctx.Output("Out"), [=](Matrix x, int64_t index) {
    if (is_upper) x.transposeInPlace();
    const Eigen::LLT<Matrix> factors(x);
    SCULL_CHECK(factors.info() == Eigen::Success, "matrix {} is not positive definite", index);
    Matrix triangle = factors.matrixL();
    if (is_upper) triangle.transposeInPlace();
    return triangle;
  });
}

void Determinant(KernelContext& ctx) {
  const Matrices x(ctx.cpu(), ctx.Input("Input"));
  Tensor& out = ctx.Output("Out");
  ForEachProblem(ctx.cpu(), out.size(), x.rows(), out,
                 [&](int64_t index, double* results) { results[index] = Lu(x[index]).determinant(); });
}

void Slogdeterminant(KernelContext& ctx) {
  const Matrices x(ctx.cpu(), ctx.Input("Input"));
  Tensor& out = ctx.Output("Out");
  const int64_t count = out.size() / 2;
  ForEachProblem(ctx.cpu(), count, x.rows(), out, [&](int64_t index, double* results) {
    const Lu lu(x[index]);
    auto sign = static_cast<double>(lu.permutationP().determinant());
    double logarithm = 0;
    for (int64_t i = 0; i < x.rows(); ++i) {
      const double pivot = lu.matrixLU()(i, i);
      sign *= pivot > 0 ? 1 : pivot < 0 ? -1 : pivot;
      logarithm += std::log(std::abs(pivot));
    }
    results[index] = sign;
    results[count + index] = logarithm;
  });
}

void SolveEach(KernelContext& ctx, bool has_vectors,
               const std::function<Matrix(Matrix, Matrix, int64_t)>& solve) {
  const LinearSystems systems = ReadLinearSystems(ctx, has_vectors);
  const Matrices x(ctx.cpu(), ctx.Input("X"));
  const Matrices y(ctx.cpu(), ctx.Input("Y"), x.rows(), has_vectors ? 1 : systems.result.back());
  const auto solve_one = [&](int64_t index, double* results) {
    const int64_t left = SourceOf(index, systems.batch, systems.x_batch);
    const int64_t right = SourceOf(index, systems.batch, systems.y_batch);
    Store(solve(x[left], y[right], left), index, results);
  };
  ForEachProblem(ctx.cpu(), systems.batch.Count(), x.rows(), ctx.Output("Out"), std::cref(solve_one));
}

void Solve(KernelContext& ctx) {
  SolveEach(ctx, MayHoldVectors(ctx.Input("X").shape(), ctx.Input("Y").shape()), SolveByLu);
}

void TriangularSolve(KernelContext& ctx) {
  const bool transposes = ctx.Bool("transpose");
  const bool is_upper = ctx.Bool("upper") != transposes;
  const bool has_unit_diagonal = ctx.Bool("unitriangular");
  SolveEach(ctx, /*has_vectors=*/false, [=](Matrix x, Matrix sides, int64_t /*index*/) {
    if (transposes) x.transposeInPlace();
    if (has_unit_diagonal) x.diagonal().setOnes();
    is_upper ? x.triangularView<Eigen::Upper>().solveInPlace(sides)
             : x.triangularView<Eigen::Lower>().solveInPlace(sides);
    return sides;
  });
}

#define SCULL_REGISTER_FOR_FLOATS(op, function) \
  SCULL_INTERNAL_KERNEL(op, Device::kCpu).For(DType::kFloat32, function).For(DType::kFloat64, function)

SCULL_REGISTER_FOR_FLOATS(inverse, Inverse);
SCULL_REGISTER_FOR_FLOATS(matrix_power, MatrixPower);
SCULL_REGISTER_FOR_FLOATS(cholesky, Cholesky);
SCULL_REGISTER_FOR_FLOATS(determinant, Determinant);
SCULL_REGISTER_FOR_FLOATS(slogdeterminant, Slogdeterminant);
SCULL_REGISTER_FOR_FLOATS(solve, Solve);
SCULL_REGISTER_FOR_FLOATS(triangular_solve, TriangularSolve);

}  // namespace
}  // namespace scull::cpu
