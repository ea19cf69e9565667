#pragma once

#include "kernels/cuda/team.h"

// Gaussian elimination in float64. A team takes each matrix.
namespace scull::cuda {

// A square matrix, with the right sides of its equations as further columns.
class Tableau {
 public:
  constexpr Tableau(double* elements, int64_t rows, int64_t columns)
      : elements_(elements), rows_(rows), columns_(columns) {}

  constexpr double& operator()(int64_t row, int64_t column) const {
    return elements_[row * columns_ + column];
  }

  // Leaves an upper triangle, and stale numbers below it. Returns the sign of the rows' permutation.
  __device__ int Eliminate(const Team& team) const {
    const Tableau& self = *this;
    int sign = 1;
    for (int64_t k = 0; k < rows_; ++k) {
      if (const int64_t pivot = FindPivot(team, k); pivot != k) {
        team.ForEach(columns_ - k, [&](int64_t j) {
          const double own = self(k, k + j);
          self(k, k + j) = self(pivot, k + j);
          self(pivot, k + j) = own;
        });
        sign = -sign;
      }
      if (self(k, k) != 0) team.ForEach(rows_ - k - 1, [&](int64_t i) { self(k + 1 + i, k) /= self(k, k); });
      SubtractRow(team, k, k + 1, rows_, k + 1);
    }
    return sign;
  }

  // With an upper triangle, turns the right sides into the solutions.
  __device__ void Substitute(const Team& team) const {
    for (int64_t k = rows_ - 1; k >= 0; --k) {
      team.ForEach(columns_ - rows_, [&](int64_t j) { (*this)(k, rows_ + j) /= (*this)(k, k); });
      SubtractRow(team, k, 0, k, rows_);
    }
  }

 private:
  __device__ int64_t FindPivot(const Team& team, int64_t k) const {
    const auto size = [&](int64_t i) { return std::abs((*this)(k + i, k)); };
    const double largest = team.Reduce<Max<double>>(rows_ - k, size);
    const int64_t first = team.Reduce<Extreme<int64_t, false>>(
        rows_ - k, [&](int64_t i) { return size(i) == largest ? k + i : rows_; });
    return first < rows_ ? first : k;
  }

  // The rows [top, bottom) lose row k times their element in column k, from the column `left` on.
  __device__ void SubtractRow(const Team& team, int64_t k, int64_t top, int64_t bottom, int64_t left) const {
    const int64_t width = columns_ - left;
    team.ForEach((bottom - top) * width, [&](int64_t at) {
      const int64_t row = top + at / width;
      const int64_t column = left + at % width;
      (*this)(row, column) -= (*this)(row, k) * (*this)(k, column);
    });
  }

  double* elements_;
  int64_t rows_;
  int64_t columns_;
};

struct Tableaus {
  constexpr int64_t size() const { return rows * (rows + sides); }
  constexpr Tableau operator[](int64_t index) const {
    return {elements + index * size(), rows, rows + sides};
  }

  int64_t count;
  int64_t rows;
  int64_t sides;
  double* elements = nullptr;
};

}  // namespace scull::cuda
