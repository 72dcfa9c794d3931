// OpenBLAS, which is opened on first use, and its routines on parts of
// matrices. Each runs on its caller's thread.

#ifndef GRAFT_BACKENDS_CPU_OPENBLAS_H_
#define GRAFT_BACKENDS_CPU_OPENBLAS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "graft/ir/element_type.h"

namespace graft::blas {

// Column-major memory, perhaps read as its transpose or its conjugate. The
// sizes are those that it is read with, and fit 32 bits.
struct Matrix {
  static Matrix Of(const void* data, ElementType element, int64_t offset,
                   int64_t rows, int64_t columns, int64_t leading) {
    const int width = ByteWidth(element);
    return {const_cast<char*>(static_cast<const char*>(data)) + offset * width,
            width, static_cast<int>(rows), static_cast<int>(columns),
            static_cast<int>(leading)};
  }

  char* At(int64_t row, int64_t column) const {
    return data + width * (transposed ? row * leading + column
                                      : column * leading + row);
  }
  Matrix Part(int64_t row, int64_t column, int64_t height,
              int64_t length) const {
    Matrix part = *this;
    part.data = At(row, column);
    part.rows = static_cast<int>(height);
    part.columns = static_cast<int>(length);
    return part;
  }
  Matrix Transpose() const {
    return {data, width, columns, rows, leading, !transposed, conjugated};
  }
  Matrix Adjoint() const {
    return {data, width, columns, rows, leading, !transposed, !conjugated};
  }

  char* data;
  int width;  // Of an element, in bytes.
  int rows;
  int columns;
  int leading;
  bool transposed = false;
  bool conjugated = false;  // Never so for a matrix that is written.
};

struct Triangle {
  Triangle Transpose() const { return {matrix.Transpose(), !lower, unit}; }

  Matrix matrix;
  bool lower;
  bool unit = false;  // Its diagonal is taken to hold ones.
};

struct Library;
struct Functions;

// The routines of one element type. While any of these exists, OpenBLAS's own
// pool rests, whose spinning threads would fight Graft's.
class Routines {
 public:
  static absl::StatusOr<const Library*> Open();

  Routines(const Library& library, ElementType element);
  Routines(const Routines&) = delete;
  Routines& operator=(const Routines&) = delete;
  ~Routines();

  // c = a b, and c -= a b.
  void Multiply(const Matrix& a, const Matrix& b, const Matrix& c) const;
  void SubtractProduct(const Matrix& a, const Matrix& b, const Matrix& c) const;
  // The lower triangle of c -= a a*. Both are transposed, or neither is.
  void SubtractGram(const Matrix& a, const Matrix& c) const;
  // Replaces x by the solution of a ? = x.
  void Solve(const Triangle& a, const Matrix& x) const;
  // In the lower triangle. Returns false if that is not positive definite.
  bool Cholesky(const Matrix& a) const;

  // These two take no transposed matrix, and count rows from 1, as LAPACK does.
  void Lu(const Matrix& a, int32_t* pivots) const;
  // Swaps each row from `first` to `end` with the one that `pivots` names.
  void SwapRows(const Matrix& a, const int32_t* pivots, int64_t first,
                int64_t end) const;

 private:
  void Gemm(const void* alpha, const Matrix& a, const Matrix& b,
            const void* beta, const Matrix& c) const;

  const Library& library_;
  const Functions& functions_;
  // OpenBLAS's OpenMP build follows this setting of its caller's thread, and
  // overwrites it when told a number of threads.
  const int openmp_threads_before_;
};

}  // namespace graft::blas

#endif  // GRAFT_BACKENDS_CPU_OPENBLAS_H_
