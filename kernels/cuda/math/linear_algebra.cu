// As on the CPU, everything here is computed in float64.
#include <cmath>

#include "kernels/broadcast_index.h"
#include "kernels/cuda/casting.h"
#include "kernels/cuda/math/elimination.h"
#include "kernels/cuda/product.h"
#include "operators/math/linear_systems.h"

namespace scull::cuda {
namespace {

// How a matrix is read. Backwards, a lower triangle is an upper one.
struct Reading {
  bool is_transposed = false;
  bool is_backwards = false;
  bool has_unit_diagonal = false;
};

// An input, seen as a list of matrices.
class InputMatrices {
 public:
  InputMatrices(Stream& stream, const Tensor& tensor, int64_t rows, int64_t columns)
      : elements_(ElementsAs<double>(stream, tensor)), rows_(rows), columns_(columns) {}
  InputMatrices(Stream& stream, const Tensor& squares)
      : InputMatrices(stream, squares, squares.shape().back(), squares.shape().back()) {}

  constexpr double operator()(int64_t index, int64_t row, int64_t column) const {
    return elements_[(index * rows_ + row) * columns_ + column];
  }

 private:
  const double* elements_;
  int64_t rows_;
  int64_t columns_;
};

// Lays out left(index, row, column) beside right(index, row, column).
template <typename Left, typename Right>
Tableaus Assemble(Stream& stream, Tableaus tableaus, const Left& left, const Right& right) {
  tableaus.elements = stream.Scratch<double>(tableaus.count * tableaus.size());
  const Divisor rows(tableaus.rows);
  const Divisor columns(tableaus.rows + tableaus.sides);
  ForEach(stream, tableaus.count * tableaus.size(), [=] __device__(int64_t i) {
    const int64_t index = i / columns / rows;
    const int64_t row = i / columns % rows;
    const int64_t column = i % columns;
    tableaus.elements[i] =
        column < tableaus.rows ? left(index, row, column) : right(index, row, column - tableaus.rows);
  });
  return tableaus;
}

struct Identity {
  constexpr double operator()(int64_t /*index*/, int64_t row, int64_t column) const {
    return row == column ? 1 : 0;
  }
};

Tableaus AssembleSquares(Stream& stream, const Tensor& x, int64_t sides) {
  return Assemble(stream, {x.shape().Count(0, x.rank() - 2), x.shape().back(), sides},
                  InputMatrices(stream, x), Identity());
}

template <typename Body>
void ForEachTableau(Stream& stream, const Tableaus& tableaus, const Body& body) {
  ForEachTeam(stream, tableaus.count, tableaus.size() / kLoadsAtOnce, body);
}

// `matrix_of` tells which matrix of the input a tableau holds, for the message.
void SolveByLu(Stream& stream, const Tableaus tableaus, const BroadcastIndex matrix_of) {
  const FaultSite fault = stream.ExpectFault("matrix {} is singular");
  ForEachTableau(stream, tableaus, [=] __device__(const Team& team, int64_t index) {
    const Tableau tableau = tableaus[index];
    tableau.Eliminate(team);
    team.ForEach(tableaus.rows, [&](int64_t i) {
      if (tableau(i, i) == 0) fault.Report(matrix_of(index));
    });
    tableau.Substitute(team);
  });
}

double* TakeSides(Stream& stream, const Tableaus tableaus, bool is_backwards = false) {
  const Divisor rows(tableaus.rows);
  const Divisor sides(tableaus.sides);
  const int64_t size = tableaus.count * tableaus.rows * tableaus.sides;
  auto* taken = stream.Scratch<double>(size);
  Tabulate(stream, size, taken, [=] __device__(int64_t i) {
    const int64_t row = i / sides % rows;
    return tableaus[i / sides / rows](is_backwards ? tableaus.rows - 1 - row : row,
                                      tableaus.rows + i % sides);
  });
  return taken;
}

const double* Invert(Stream& stream, const Tensor& x) {
  const Tableaus tableaus = AssembleSquares(stream, x, x.shape().back());
  SolveByLu(stream, tableaus, BroadcastIndex({tableaus.count}, {tableaus.count}));
  return TakeSides(stream, tableaus);
}

void Inverse(KernelContext& ctx) {
  CastInto(StreamOf(ctx), Invert(StreamOf(ctx), ctx.Input("Input")), ctx.Output("Output"));
}

void MatrixPower(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tensor& x = ctx.Input("X");
  const int64_t rows = x.shape().back();
  const int64_t exponent = ctx.Int("n");
  if (exponent == 0)
    return CastInto(stream, TakeSides(stream, AssembleSquares(stream, x, rows)), ctx.Output("Out"));
  const double* square = exponent < 0 ? Invert(stream, x) : ElementsAs<double>(stream, x);
  const double* power = nullptr;
  auto* rooms = stream.Scratch<double>(3 * x.size());
  const auto multiply = [&](const double* left, const double* right) {
    double* room = rooms;
    while (room == square || room == power) room += x.size();
    Multiply<double>(stream, {left, rows, rows}, {right, rows, rows}, room, x.size() / (rows * rows));
    return room;
  };
  for (int64_t left = exponent; left != 0; left /= 2) {
    if (left % 2 != 0) power = power != nullptr ? multiply(power, square) : square;
    if (left / 2 != 0) square = multiply(square, square);
  }
  CastInto(stream, power, ctx.Output("Out"));
}

void Cholesky(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tableaus squares = AssembleSquares(stream, ctx.Input("X"), 0);
  const Tableaus factors{squares.count, squares.rows, 0, ScratchZeros<double>(stream, ctx.Input("X").size())};
  const bool is_upper = ctx.Bool("upper");
  const FaultSite fault = stream.ExpectFault("matrix {} is not positive definite");
  ForEachTableau(stream, squares, [=] __device__(const Team& team, int64_t index) {
    const auto lower = [&](const Tableaus& all, int64_t row, int64_t column) -> double& {
      return is_upper ? all[index](column, row) : all[index](row, column);
    };
    for (int64_t k = 0; k < squares.rows; ++k) {
      const double pivot = lower(squares, k, k);
      if (pivot <= 0) return fault.Report(index);
      const int64_t rest = squares.rows - k - 1;
      team.ForEach(rest + 1, [&](int64_t i) {
        lower(factors, k + i, k) = lower(squares, k + i, k) / std::sqrt(pivot);
      });
      team.ForEach(rest * rest, [&](int64_t at) {
        const int64_t row = k + 1 + at / rest;
        const int64_t column = k + 1 + at % rest;
        if (column <= row) lower(squares, row, column) -= lower(factors, row, k) * lower(factors, column, k);
      });
    }
  });
  CastInto(stream, factors.elements, ctx.Output("Out"));
}

// With logarithms, the signs of all come first.
template <bool kInLogarithms>
void Determinant(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tableaus squares = AssembleSquares(stream, ctx.Input("Input"), 0);
  auto* results = stream.Scratch<double>(ctx.Output("Out").size());
  ForEachTableau(stream, squares, [=] __device__(const Team& team, int64_t index) {
    double product = squares[index].Eliminate(team);
    team.Once([&] {
      double logarithm = 0;
      for (int64_t i = 0; i < squares.rows; ++i) {
        const double pivot = squares[index](i, i);
        product *= kInLogarithms && std::abs(pivot) > 0 ? std::copysign(1.0, pivot) : pivot;
        logarithm += std::log(std::abs(pivot));
      }
      results[index] = product;
      if (kInLogarithms) results[squares.count + index] = logarithm;
    });
  });
  CastInto(stream, results, ctx.Output("Out"));
}

Tableaus AssembleSystems(const KernelContext& ctx, const LinearSystems& systems, int64_t sides,
                         Reading reading) {
  Stream& stream = StreamOf(ctx);
  const int64_t rows = ctx.Input("X").shape().back();
  const InputMatrices x(stream, ctx.Input("X"));
  const InputMatrices y(stream, ctx.Input("Y"), rows, sides);
  const BroadcastIndex in_x(systems.batch, systems.x_batch);
  const BroadcastIndex in_y(systems.batch, systems.y_batch);
  const auto place = [=] __device__(int64_t i) { return reading.is_backwards ? rows - 1 - i : i; };
  return Assemble(
      stream, {systems.batch.Count(), rows, sides},
      [=] __device__(int64_t index, int64_t row, int64_t column) {
        if (reading.has_unit_diagonal && row == column) return 1.0;
        return reading.is_transposed ? x(in_x(index), place(column), place(row))
                                     : x(in_x(index), place(row), place(column));
      },
      [=] __device__(int64_t index, int64_t row, int64_t column) {
        return y(in_y(index), place(row), column);
      });
}

void Solve(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const bool has_vectors = MayHoldVectors(ctx.Input("X").shape(), ctx.Input("Y").shape());
  const LinearSystems systems = ReadLinearSystems(ctx, has_vectors);
  const Tableaus tableaus = AssembleSystems(ctx, systems, has_vectors ? 1 : systems.result.back(), {});
  SolveByLu(stream, tableaus, BroadcastIndex(systems.batch, systems.x_batch));
  CastInto(stream, TakeSides(stream, tableaus), ctx.Output("Out"));
}

void TriangularSolve(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const LinearSystems systems = ReadLinearSystems(ctx, /*has_vectors=*/false);
  const Reading reading{.is_transposed = ctx.Bool("transpose"),
                        .is_backwards = ctx.Bool("upper") == ctx.Bool("transpose"),
                        .has_unit_diagonal = ctx.Bool("unitriangular")};
  const Tableaus tableaus = AssembleSystems(ctx, systems, systems.result.back(), reading);
  ForEachTableau(stream, tableaus,
                 [=] __device__(const Team& team, int64_t index) { tableaus[index].Substitute(team); });
  CastInto(stream, TakeSides(stream, tableaus, reading.is_backwards), ctx.Output("Out"));
}

#define SCULL_REGISTER_FOR_FLOATS(op, function) \
  SCULL_INTERNAL_KERNEL(op, Device::kCuda).For(DType::kFloat32, function).For(DType::kFloat64, function)

SCULL_REGISTER_FOR_FLOATS(inverse, Inverse);
SCULL_REGISTER_FOR_FLOATS(matrix_power, MatrixPower);
SCULL_REGISTER_FOR_FLOATS(cholesky, Cholesky);
SCULL_REGISTER_FOR_FLOATS(determinant, Determinant<false>);
SCULL_REGISTER_FOR_FLOATS(slogdeterminant, Determinant<true>);
SCULL_REGISTER_FOR_FLOATS(solve, Solve);
SCULL_REGISTER_FOR_FLOATS(triangular_solve, TriangularSolve);

}  // namespace
}  // namespace scull::cuda
