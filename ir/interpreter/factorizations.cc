// Cholesky and LU factorisations, by the textbook in double precision.

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <type_traits>
#include <utility>

#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/movement.h"

namespace graft::interpreter {
namespace {

// A copy of one matrix of a batch.
template <typename T>
class Matrix {
 public:
  Matrix(const Tensor& batch, int64_t index, int64_t rows, int64_t columns,
         bool column_major)
      : rows(rows),
        columns(columns),
        first_(index * rows * columns),
        column_major_(column_major),
        elements_(rows * columns) {
    for (int64_t i = 0; i < rows * columns; ++i) {
      elements_[i] = batch.GetReal(first_ + i);
      if constexpr (!std::is_same_v<T, double>)
        elements_[i].imag(batch.GetImag(first_ + i));
    }
  }

  T& operator()(int64_t row, int64_t column) {
    return elements_[column_major_ ? column * rows + row
                                   : row * columns + column];
  }

  void WriteTo(Tensor batch) const {
    for (int64_t i = 0; i < rows * columns; ++i)
      batch.SetReal(first_ + i, std::real(elements_[i]),
                    std::imag(elements_[i]));
  }

  const int64_t rows;
  const int64_t columns;

 private:
  int64_t first_;
  bool column_major_;
  std::vector<T> elements_;
};

double Conjugate(double x) { return x; }
std::complex<double> Conjugate(std::complex<double> z) { return conj(z); }

// Returns whether the matrix is positive definite.
template <typename T>
bool FactorCholesky(Matrix<T> a, const Tensor& result) {
  bool definite = true;
  for (int64_t j = 0; j < a.rows; ++j) {
    for (int64_t i = j; i < a.rows; ++i) {
      for (int64_t k = 0; k < j; ++k) a(i, j) -= a(i, k) * Conjugate(a(j, k));
    }
    definite &= std::real(a(j, j)) > 0;
    const double root = std::sqrt(std::real(a(j, j)));
    a(j, j) = root;
    for (int64_t i = j + 1; i < a.rows; ++i) {
      a(i, j) /= root;
      a(j, i) = 0;
    }
  }
  for (int64_t i = 0; i < a.rows && !definite; ++i) {
    for (int64_t j = 0; j <= i; ++j) a(i, j) = T(1) * std::nan("");
  }
  a.WriteTo(result);
  return definite;
}

// Pivots as LAPACK does, on the first of the largest |real| + |imaginary|.
template <typename T>
void FactorLu(Matrix<T> a, const Tensor& result, int32_t* pivots, int base) {
  const auto size = [](T x) {
    return std::abs(std::real(x)) + std::abs(std::imag(x));
  };
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < a.rows; ++i) {
      if (size(a(i, k)) > size(a(pivot, k))) pivot = i;
    }
    pivots[k] = static_cast<int32_t>(pivot + base);
    for (int64_t j = 0; j < a.columns; ++j) std::swap(a(k, j), a(pivot, j));
    for (int64_t i = k + 1; i < a.rows; ++i) {
      if (a(k, k) != T()) a(i, k) /= a(k, k);
      for (int64_t j = k + 1; j < a.columns; ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  a.WriteTo(result);
}

// Calls `factor` with each of the matrices in `a`, and its position.
template <typename Factor>
void ForEachMatrix(const Tensor& a, int64_t rows, int64_t columns,
                   bool column_major, Factor factor) {
  for (int64_t i = 0; i * rows * columns < a.size(); ++i) {
    if (IsComplex(a.element())) {
      factor(Matrix<std::complex<double>>(a, i, rows, columns, column_major),
             i);
    } else {
      factor(Matrix<double>(a, i, rows, columns, column_major), i);
    }
  }
}

// An upper factor is the transpose of the lower factor of the transpose.
void CholeskyInPlace(const Op& op, const Tensor& a, int64_t order,
                     int32_t* info) {
  ForEachMatrix(a, order, order, !op.attributes().GetBool("lower"),
                [&](auto matrix, int64_t i) {
                  const bool definite = FactorCholesky(std::move(matrix), a);
                  if (info != nullptr && !definite) info[i] = 1;
                });
}

void LuInPlace(const Tensor& a, int64_t rows, int64_t columns,
               const Tensor& pivots, bool as_lapack) {
  ForEachMatrix(a, rows, columns, as_lapack, [&](auto matrix, int64_t i) {
    FactorLu(std::move(matrix), a,
             &pivots.As<int32_t>()[i * std::min(rows, columns)],
             as_lapack ? 1 : 0);
  });
}

// The call reads all of its first buffer, and writes all of each.
absl::Status NoteAccesses(const Op& op, Frame& frame) {
  const Data buffers = frame[op.operands()];
  const Clock& clock = frame.machine().clock;
  for (int64_t i = 0; i < buffers[0].tensor.size(); ++i)
    GRAFT_RETURN_IF_ERROR(buffers[0].NoteRead(i, clock));
  for (const Datum& buffer : buffers) {
    for (int64_t i = 0; i < buffer.tensor.size(); ++i)
      GRAFT_RETURN_IF_ERROR(buffer.NoteWrite(i, clock));
  }
  return absl::OkStatus();
}

}  // namespace

namespace run {

absl::Status Cholesky(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Tensor a,
                         Tensor::CopyOf(frame.Operand(op).view()));
  CholeskyInPlace(op, a, a.dims().back(), nullptr);
  return frame.Yield(op, a);
}

absl::Status Potrf(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t n,
                         frame.Evaluate(op.attributes().GetIndex("n")));
  GRAFT_RETURN_IF_ERROR(NoteAccesses(op, frame));
  for (int32_t& info : frame.Operand(op, 1).As<int32_t>()) info = 0;
  CholeskyInPlace(op, frame.Operand(op), n,
                  frame.Operand(op, 1).As<int32_t>().data());
  return absl::OkStatus();
}

absl::Status Lu(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Tensor a,
                         Tensor::CopyOf(frame.Operand(op).view()));
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.Evaluate(op.result(1).dims()));
  GRAFT_ASSIGN_OR_RETURN(const Tensor pivots,
                         Tensor::Allocate(ElementType::kI32, dims));
  LuInPlace(a, a.dims().end()[-2], a.dims().back(), pivots,
            /*as_lapack=*/false);
  return frame.Yield(op, Data{{a}, {pivots}});
}

absl::Status Getrf(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t m,
                         frame.Evaluate(op.attributes().GetIndex("m")));
  GRAFT_ASSIGN_OR_RETURN(const int64_t n,
                         frame.Evaluate(op.attributes().GetIndex("n")));
  GRAFT_RETURN_IF_ERROR(NoteAccesses(op, frame));
  LuInPlace(frame.Operand(op), m, n, frame.Operand(op, 1), /*as_lapack=*/true);
  for (int32_t& info : frame.Operand(op, 2).As<int32_t>()) info = 0;
  return absl::OkStatus();
}

absl::Status LuPivotsToPermutation(const Op& op, Frame& frame) {
  const Tensor& pivots = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const Ints dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(const Tensor result,
                         Tensor::Allocate(ElementType::kI32, dims));
  const int64_t rows = dims.back();
  const int64_t steps = pivots.dims().back();
  for (int64_t i = 0; i * rows < result.size(); ++i) {
    int32_t* order = &result.As<int32_t>()[i * rows];
    std::iota(order, order + rows, 0);
    for (int64_t k = 0; k < steps; ++k) {
      const int32_t pivot = pivots.As<int32_t>()[i * steps + k];
      if (pivot >= 0 && pivot < rows) std::swap(order[k], order[pivot]);
    }
  }
  return frame.Yield(op, result);
}

}  // namespace run
}  // namespace graft::interpreter
