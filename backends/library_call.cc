#include "graft/backends/library_call.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "graft/ir/status.h"

namespace graft {
namespace {

// BLAS reads a row-major matrix as its transpose. So a row-major B transposes
// the whole equation, and a row-major A has its other triangle filled.
TrsmCall TrsmOf(const Plan::LibraryCall& solve, int64_t m, int64_t n,
                int64_t batch) {
  const Attributes& flags = solve.attributes;
  const bool a_by_rows = flags.GetString("a_layout") != "column_major";
  const bool b_by_rows = flags.GetString("b_layout") != "column_major";
  const std::string& transpose = flags.GetString("transpose_a");
  const bool is_transposed = transpose == "TRANSPOSE" || transpose == "ADJOINT";
  TrsmCall call = {.element = solve.element,
                   .left_side = flags.GetBool("left_side") != b_by_rows,
                   .lower = flags.GetBool("lower") != a_by_rows,
                   .unit_diagonal = flags.GetBool("unit_diagonal"),
                   .m = b_by_rows ? n : m,
                   .n = b_by_rows ? m : n,
                   .batch = batch};
  if (transpose == "ADJOINT" && IsComplex(solve.element)) {
    call.operation = TrsmCall::kAdjoint;  // The layouts are equal.
  } else if (is_transposed == (a_by_rows == b_by_rows)) {
    call.operation = TrsmCall::kTranspose;
  }
  call.lda = call.left_side ? call.m : call.n;
  call.stride_a = flags.GetBool("shared_a") ? 0 : call.lda * call.lda;
  call.ldb = call.m;
  call.stride_b = m * n;
  return call;
}

// The transposes of matrices with those strides, as BLAS reads them.
absl::StatusOr<GemmCall::Matrices> TransposesOf(
    const std::vector<Index>& strides, int64_t rows, int64_t columns) {
  const int64_t batch_stride = strides[0].constant();
  // The stride along a size of 1 is of no account, nor any if there are no
  // terms.
  const int64_t down = rows == 1 ? columns : strides[1].constant();
  const int64_t across = columns == 1 ? 1 : strides[2].constant();
  if (rows == 0 || columns == 0)
    return GemmCall::Matrices{.leading = std::max<int64_t>(columns, 1)};
  if (across == 1 && down >= columns)
    return GemmCall::Matrices{nullptr, false, down, batch_stride};
  if ((down == 1 || rows == 1) && across >= rows)
    return GemmCall::Matrices{nullptr, true, across, batch_stride};
  return Invalid(
      "gemm: a matrix's rows or columns must be contiguous, and not overlap");
}

// To BLAS a row-major c is its transpose, which is b' a'.
absl::StatusOr<GemmCall> GemmOf(const Plan::LibraryCall& product, int64_t m,
                                int64_t n, int64_t batch) {
  const Attributes& sizes = product.attributes;
  GemmCall call = {product.element, n, m, sizes.GetIndex("k").constant(),
                   batch};
  call.widens = sizes.GetBool("widens");
  GRAFT_ASSIGN_OR_RETURN(
      call.a, TransposesOf(sizes.GetIndexes("b_strides"), call.k, n));
  GRAFT_ASSIGN_OR_RETURN(
      call.b, TransposesOf(sizes.GetIndexes("a_strides"), m, call.k));
  return call;
}

// The indices of `call` are all constants.
absl::StatusOr<std::optional<Step>> StepOf(const Plan::LibraryCall& call) {
  const Attributes& sizes = call.attributes;
  const int64_t n = sizes.GetIndex("n").constant();
  const int64_t m =
      call.opcode == Opcode::kPotrf ? n : sizes.GetIndex("m").constant();
  const int64_t batch = sizes.GetIndex("batch").constant();
  if (m <= 0 || n <= 0 || batch <= 0) return std::nullopt;
  if (call.opcode == Opcode::kTrsm) return TrsmOf(call, m, n, batch);
  if (call.opcode == Opcode::kGemm) return GemmOf(call, m, n, batch);
  // A row-major lower factor, read by columns, is the upper factor of the
  // transpose.
  const FactorCall::Kind kind = call.opcode == Opcode::kGetrf ? FactorCall::kLu
                                : sizes.GetBool("lower")
                                    ? FactorCall::kUpperCholesky
                                    : FactorCall::kLowerCholesky;
  return FactorCall{call.element, kind, m, n, batch};
}

}  // namespace

absl::StatusOr<std::optional<Step>> ResolveLibraryCall(
    const Plan::LibraryCall& call, const Bindings& symbols) {
  Plan::LibraryCall resolved = {call.opcode, call.element};
  for (const auto& [name, attribute] : call.attributes.entries()) {
    Attribute value = attribute;
    auto* list = std::get_if<std::vector<Index>>(&value);
    auto* one = std::get_if<Index>(&value);
    for (Index& size :
         list ? absl::MakeSpan(*list) : absl::MakeSpan(one, one ? 1 : 0)) {
      GRAFT_ASSIGN_OR_RETURN(size, EvaluateSize(size, symbols, call.location));
    }
    resolved.attributes.Set(name, std::move(value));
  }
  absl::StatusOr<std::optional<Step>> step = StepOf(resolved);
  return step.ok() ? step : call.location.Annotate(step.status());
}

void SetLibraryAddresses(Step& step, absl::Span<const int> operands,
                         absl::Span<void* const> buffers) {
  void* const first = buffers[operands[0]];
  void* const second = buffers[operands[1]];
  void* const last = buffers[operands.back()];
  if (auto* solve = std::get_if<TrsmCall>(&step)) {
    solve->a = first;
    solve->b = second;
  } else if (auto* product = std::get_if<GemmCall>(&step)) {
    // With no terms the operands may have no address, and are not read.
    product->a.data = product->k > 0 ? second : last;
    product->b.data = product->k > 0 ? first : last;
    product->c = last;
  } else if (auto* factor = std::get_if<FactorCall>(&step)) {
    factor->a = first;
    if (factor->kind == FactorCall::kLu)
      factor->pivots = static_cast<int32_t*>(second);
    factor->info = static_cast<int32_t*>(last);
  }
}

}  // namespace graft
