// What generated code and library calls both need to know of the operands of a
// solve or a factorisation.

#ifndef GRAFT_REWRITE_LOWERINGS_SOLVES_MATRIX_OPERANDS_H_
#define GRAFT_REWRITE_LOWERINGS_SOLVES_MATRIX_OPERANDS_H_

#include <cstdint>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

bool TransposesMatrices(const Op* op);

// A batch of matrices, as the tensor that holds them and their layout in it.
struct Matrices {
  // Undoes the transposes, and perhaps the broadcasts, that made `value`.
  static Matrices Find(Value value, bool may_be_shared);

  // The same matrices, in a tensor with that layout.
  Value LaidOut(bool as_column_major) const;
  // Coordinates in, or the shape of, the data with its batch flattened.
  std::vector<Index> At(const Index& batch, Index row, Index column) const;

  Value data;
  bool column_major = false;
  bool shared = false;  // One matrix serves the whole batch.
};

// A triangular_solve.
struct SolveOperands {
  explicit SolveOperands(const Op& op);

  const Index& order() const { return left_side ? m : n; }
  const Index& sides() const { return left_side ? n : m; }
  ElementType computed_as() const {
    return IsHalf(element) ? ElementType::kF32 : element;
  }
  // The op's result, from the buffer that holds the solution.
  Value Result(Value x, Builder& builder) const;

  Attributes flags;
  Matrices a;
  Matrices b;
  ElementType element;
  bool left_side;
  Index batch;
  Index m;
  Index n;
  bool column_major_x;  // Only the result's transpose is wanted.
  bool transposes_a;
  bool conjugates_a;
};

// A cholesky or an lu.
struct FactorizationOperand {
  explicit FactorizationOperand(const Op& op);

  // The shape of what each matrix has one of.
  Shape Outer() const { return Shape({a.dims().begin(), a.dims().end() - 2}); }

  Value a;
  Index count;
  Index rows;
  Index columns;
  ElementType element;  // What it is computed in.
};

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_SOLVES_MATRIX_OPERANDS_H_
