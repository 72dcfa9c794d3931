// Triangular solves, by substitution in double precision.

#include <complex>
#include <type_traits>

#include "graft/ir/interpreter/frame.h"

namespace graft::interpreter {
namespace {

// A batch of matrices in a buffer.
struct Matrices {
  int64_t Position(int64_t batch, int64_t row, int64_t column) const {
    return batch * batch_stride + row * row_stride + column * column_stride;
  }
  void Transpose() { std::swap(row_stride, column_stride); }

  Datum data;
  int64_t batch_stride;
  int64_t row_stride;
  int64_t column_stride;
};

Matrices LaidOut(const Datum& data, int64_t rows, int64_t columns,
                 absl::string_view layout) {
  if (layout == "column_major") return {data, rows * columns, 1, rows};
  return {data, rows * columns, columns, 1};
}

// a x = b, where x replaces b.
struct Systems {
  Matrices a;
  Matrices b;
  int64_t order;
  int64_t columns;
  bool lower;
  bool unit_diagonal;
  bool conjugate;
};

template <typename T>
absl::StatusOr<T> Read(const Datum& data, int64_t position, bool conjugate,
                       const Clock& clock) {
  GRAFT_RETURN_IF_ERROR(data.NoteRead(position, clock));
  if constexpr (std::is_same_v<T, double>) {
    return data.tensor.GetReal(position);
  } else {
    const double imag = data.tensor.GetImag(position);
    return T(data.tensor.GetReal(position), conjugate ? -imag : imag);
  }
}

// The rows in the order of substitution.
int64_t RowAt(const Systems& s, int64_t step) {
  return s.lower ? step : s.order - 1 - step;
}

// The used elements of a, in the order in which substitution uses them.
template <typename T>
absl::StatusOr<std::vector<T>> ReadTriangle(const Systems& s, int64_t batch,
                                            const Clock& clock) {
  std::vector<T> triangle;
  for (int64_t i = 0; i < s.order; ++i) {
    for (int64_t j = 0; j < (s.unit_diagonal ? i : i + 1); ++j) {
      const int64_t position = s.a.Position(batch, RowAt(s, i), RowAt(s, j));
      GRAFT_ASSIGN_OR_RETURN(triangle.emplace_back(),
                             Read<T>(s.a.data, position, s.conjugate, clock));
    }
  }
  return triangle;
}

template <typename T>
absl::Status SolveOne(const Systems& s, int64_t batch, const Clock& clock) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<T> triangle,
                         ReadTriangle<T>(s, batch, clock));
  Tensor b = s.b.data.tensor;
  std::vector<T> x(s.order);
  for (int64_t column = 0; column < s.columns; ++column) {
    const T* a = triangle.data();
    for (int64_t i = 0; i < s.order; ++i) {
      const int64_t position = s.b.Position(batch, RowAt(s, i), column);
      GRAFT_ASSIGN_OR_RETURN(x[i], Read<T>(s.b.data, position, false, clock));
      for (int64_t j = 0; j < i; ++j) x[i] -= *a++ * x[j];
      if (!s.unit_diagonal) x[i] /= *a++;
      GRAFT_RETURN_IF_ERROR(s.b.data.NoteWrite(position, clock));
      b.SetReal(position, std::real(x[i]), std::imag(x[i]));
    }
  }
  return absl::OkStatus();
}

// Solves in place in b, which holds `batch` matrices of m rows and n columns.
// `flags` are those of triangular_solve or trsm.
absl::Status Solve(const Attributes& flags, const Datum& a, const Datum& b,
                   int64_t batch, int64_t m, int64_t n, const Clock& clock) {
  if (batch == 0 || m == 0 || n == 0) return absl::OkStatus();
  GRAFT_RETURN_IF_ERROR(b.View(b.tensor.element(), {batch, m, n}).status());
  const bool left = flags.GetBool("left_side");
  const std::string& transpose = flags.GetString("transpose_a");
  const int64_t order = left ? m : n;
  Systems s = {.a = LaidOut(a, order, order, flags.GetString("a_layout")),
               .b = LaidOut(b, m, n, flags.GetString("b_layout")),
               .order = order,
               .columns = left ? n : m,
               .lower = flags.GetBool("lower"),
               .unit_diagonal = flags.GetBool("unit_diagonal"),
               .conjugate = transpose == "ADJOINT"};
  if (flags.GetBool("shared_a")) s.a.batch_stride = 0;
  // x a = b is the transpose of a' x' = b'.
  if (!left) s.b.Transpose();
  if ((s.conjugate || transpose == "TRANSPOSE") == left) {
    s.a.Transpose();
    s.lower = !s.lower;
  }
  for (int64_t i = 0; i < batch; ++i) {
    GRAFT_RETURN_IF_ERROR(IsComplex(b.tensor.element())
                              ? SolveOne<std::complex<double>>(s, i, clock)
                              : SolveOne<double>(s, i, clock));
  }
  return absl::OkStatus();
}

}  // namespace

namespace run {

absl::Status TriangularSolve(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const Datum x, frame[op.operand(1)].WritableCopy());
  if (x.tensor.size() > 0) {
    const int64_t m = x.tensor.dims()[x.tensor.rank() - 2];
    const int64_t n = x.tensor.dims().back();
    GRAFT_RETURN_IF_ERROR(Solve(op.attributes(), frame[op.operand(0)], x,
                                x.tensor.size() / (m * n), m, n, Clock()));
  }
  return frame.Yield(op, x.tensor);
}

absl::Status Trsm(const Op& op, Frame& frame) {
  const Attributes& flags = op.attributes();
  const std::vector<Index> indices = {flags.GetIndex("batch"),
                                      flags.GetIndex("m"), flags.GetIndex("n")};
  GRAFT_ASSIGN_OR_RETURN(const auto sizes, frame.Evaluate(indices));
  return Solve(flags, frame[op.operand(0)], frame[op.operand(1)], sizes[0],
               sizes[1], sizes[2], frame.machine().clock);
}

}  // namespace run
}  // namespace graft::interpreter
