// Tensor ops as free functions and operators. Each adds its ops with the live
// builder of its operands' function, and returns null after an error.

#ifndef GRAFT_IR_TENSOR_OPS_H_
#define GRAFT_IR_TENSOR_OPS_H_

#include <cstdint>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// Null if there is nothing to build with, as after an error.
Builder* BuilderOf(const Operand& operand);

// ---- Elementwise, with NumPy's broadcasting: Abs(a), Add(a, b), Exp(a), ...

#define GRAFT_PARAMETERS_1 const Operand& a
#define GRAFT_PARAMETERS_2 GRAFT_PARAMETERS_1, const Operand& b
#define GRAFT_PARAMETERS_3 GRAFT_PARAMETERS_2, const Operand& c
#define GRAFT_ELEMENTWISE(Name, mnemonic, arity, ...) \
  Value Name(GRAFT_PARAMETERS_##arity);
#include "graft/ir/elementwise_ops.inc"
#undef GRAFT_ELEMENTWISE

// Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor and Negate.
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator%(const Operand& a, const Operand& b);
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator^(const Operand& a, const Operand& b);
Value operator-(const Operand& a);

// Comparisons, which give bools: ==, !=, <, <=, > and >=.
Value Eq(const Operand& a, const Operand& b);
Value Ne(const Operand& a, const Operand& b);
Value Lt(const Operand& a, const Operand& b);
Value Le(const Operand& a, const Operand& b);
Value Gt(const Operand& a, const Operand& b);
Value Ge(const Operand& a, const Operand& b);
// As numpy.where.
Value Select(const Operand& condition, const Operand& on_true,
             const Operand& on_false);
// As astype. Returns x itself if it has that type already.
Value Convert(const Operand& x, ElementType element);
// The same bits, as another type of that width.
Value BitcastConvert(const Operand& x, ElementType element);

// ---- Data movement.

// Axis i of x becomes axis dimensions[i] of the result.
Value BroadcastInDim(const Operand& x, Shape shape,
                     std::vector<int64_t> dimensions);
// Aligns the last dimensions, as NumPy does. Returns x if it has that shape.
Value BroadcastTo(const Operand& x, const Shape& shape);
// Joins the parts along an axis that they already have.
Value Concatenate(std::vector<Value> parts, int dimension,
                  Caller caller = Caller());
// Puts that many copies of `padding` before, after and between each axis's
// elements. A negative `low` or `high` crops.
Value Pad(const Operand& x, const Operand& padding, std::vector<Index> low,
          std::vector<Index> high, std::vector<int64_t> interior = {});
// Keeps the row-major order. Returns x if it has that shape.
Value Reshape(const Operand& x, Shape shape);
Value Reshape(const Operand& x, std::initializer_list<Index> dims);
// Flips these axes.
Value Reverse(const Operand& x, std::vector<int64_t> dimensions);
// As x[start:limit:stride] along each axis.
Value Slice(const Operand& x, std::vector<Index> start,
            std::vector<Index> limit, std::vector<int64_t> strides = {});
// Axis i of the result is axis permutation[i] of x.
Value Transpose(const Operand& x, std::vector<int64_t> permutation);

// ---- Reductions. A negative axis counts from the end.

// Whether reduced axes vanish, or stay with size 1.
enum ReducedDims : uint8_t { kDropDims, kKeepDims };

// `combiner` maps (accumulators..., elements...) to accumulators, all scalars.
std::vector<Value> Reduce(std::vector<Value> inputs,
                          absl::Span<const Value> initial_values,
                          std::vector<int64_t> axes, RegionBody combiner,
                          Caller caller = Caller());
// Reduces with add, multiply, maximum, minimum, and, or or xor.
Value ReduceWith(Opcode combiner, const Operand& x, std::vector<int64_t> axes,
                 ReducedDims dims = kDropDims);
// As NumPy's sum, max, min and mean.
Value Sum(const Operand& x, std::vector<int64_t> axes,
          ReducedDims dims = kDropDims);
Value Max(const Operand& x, std::vector<int64_t> axes,
          ReducedDims dims = kDropDims);
Value Min(const Operand& x, std::vector<int64_t> axes,
          ReducedDims dims = kDropDims);
Value Mean(const Operand& x, std::vector<int64_t> axes,
           ReducedDims dims = kDropDims);
// All the elements in one axis, whatever the rank.
Value Flatten(const Operand& x);

// ---- Linear algebra.

// Gives the matrices `x` the batch dimensions of `other`, where it lacks them
// or has a 1.
Value BroadcastBatch(Value x, Value other);

// The attributes of StableHLO's triangular_solve.
struct SolveOptions {
  enum Transposition : uint8_t { kNoTranspose, kTranspose, kAdjoint };

  bool left_side = true;
  bool lower = true;
  bool unit_diagonal = false;
  Transposition transpose_a = kNoTranspose;
};

// Solves op(a) x = b, or x op(a) = b. Batch dimensions are broadcast.
Value TriangularSolve(const Operand& a, const Operand& b,
                      const SolveOptions& options = {});

}  // namespace graft

#endif  // GRAFT_IR_TENSOR_OPS_H_
