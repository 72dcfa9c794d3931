// Products, convolutions, factorisations and Fourier transforms, as free
// functions like those of ir/tensor_ops.h.

#ifndef GRAFT_IR_LINEAR_ALGEBRA_H_
#define GRAFT_IR_LINEAR_ALGEBRA_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graft/ir/builder.h"

namespace graft {

// ---- Products.

// One operand's part of dot_general's dimension numbers.
struct DotAxes {
  // `side` is "lhs" or "rhs".
  static DotAxes Of(const Attributes& attributes, absl::string_view side);
  // The other axes, in order.
  std::vector<int64_t> Free(int rank) const;

  std::vector<int64_t> batching = {};
  std::vector<int64_t> contracting = {};
};

// The result's axes are the batch's, a's free ones, then b's.
Value DotGeneral(const Operand& a, const Operand& b, const DotAxes& a_axes,
                 const DotAxes& b_axes,
                 std::optional<ElementType> result = std::nullopt);
// As NumPy's: either may be a vector, and batch dimensions are broadcast.
Value MatMul(const Operand& a, const Operand& b);

// ---- Convolutions.

// Where a convolution's input, kernel or output has its axes. A kernel's
// `batch` is its output feature, and its `feature` the input feature.
struct ConvLayout {
  int64_t batch = 0;
  int64_t feature = 0;
  std::vector<int64_t> spatial = {};
  bool operator==(const ConvLayout&) const = default;
};

// Each list has an entry for each spatial axis, or none if all are neutral.
struct ConvOptions {
  // With every list filled in.
  static ConvOptions Of(const Attributes& attributes);

  // If all three are left out: [batch, spatial..., feature] for the input and
  // the output, and [spatial..., input feature, output feature] for the kernel.
  ConvLayout input = {};
  ConvLayout kernel = {};
  ConvLayout output = {};
  std::vector<int64_t> strides = {};
  std::vector<Index> padding = {};  // Two entries for each axis: low and high.
  std::vector<int64_t> input_dilation = {};
  std::vector<int64_t> kernel_dilation = {};
  std::vector<int64_t> reversal = {};  // 0 or 1.
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  std::optional<ElementType> result = std::nullopt;
};

// StableHLO's convolution, which does not flip the kernel.
Value Conv(const Operand& input, const Operand& kernel,
           ConvOptions options = {});

// ---- Factorisations, of the matrices in the last two axes.

// Reads one triangle. A matrix that is not positive definite gives NaN.
Value Cholesky(const Operand& a, bool lower = true);

// What Lu returns.
struct LuFactors {
  Value lu;      // L, below its unit diagonal, and U.
  Value pivots;  // Step k swapped row k with row pivots[k].
};

// With partial pivoting.
LuFactors Lu(const Operand& a);
// Row i of L U is row permutation[i] of the matrix, which has `rows` rows.
Value LuPivotsToPermutation(const Operand& pivots, const Index& rows);
// The x in a x = b, where b is a vector, or matrices. Batch dimensions are
// broadcast. A singular matrix gives infinities or NaN.
Value Solve(const Operand& a, const Operand& b);
// The elements [..., i, i].
Value Diagonal(const Operand& a);

// ---- Fourier transforms.

// Forward and inverse, on complex data or with one side real.
enum class FftType : uint8_t { kFft, kIfft, kRfft, kIrfft };

// Transforms the last one to three axes. `lengths` are their sizes on the side
// that is not halved.
Value Fft(const Operand& x, FftType type, std::vector<int64_t> lengths);

}  // namespace graft

#endif  // GRAFT_IR_LINEAR_ALGEBRA_H_
