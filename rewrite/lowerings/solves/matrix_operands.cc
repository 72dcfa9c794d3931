#include "graft/rewrite/lowerings/solves/matrix_operands.h"

#include <algorithm>
#include <string>
#include <utility>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {
namespace {

// True for a broadcast of one matrix to a batch.
bool RepeatsOneMatrix(const Op* op) {
  if (op == nullptr || !op->Is(Opcode::kBroadcastInDim)) return false;
  const std::vector<Index>& from = op->operand(0).dims();
  const std::vector<Index>& to = op->result().dims();
  const auto& axes = op->attributes().GetInts("broadcast_dimensions");
  const int rank = op->result().rank();
  return from.size() >= 2 && axes.end()[-2] == rank - 2 &&
         axes.back() == rank - 1 &&
         std::equal(from.end() - 2, from.end(), to.end() - 2) &&
         std::all_of(from.begin(), from.end() - 2,
                     [](const Index& size) { return size == 1; });
}

}  // namespace

bool TransposesMatrices(const Op* op) {
  return op != nullptr && op->Is(Opcode::kTranspose) &&
         op->result().rank() >= 2 &&
         op->attributes().GetInts("permutation") ==
             SwapOfLastAxes(op->result().rank());
}

Matrices Matrices::Find(Value value, bool may_be_shared) {
  for (Matrices found = {value};; found.data = found.data.op()->operand(0)) {
    if (TransposesMatrices(found.data.op())) {
      found.column_major = !found.column_major;
    } else if (may_be_shared && RepeatsOneMatrix(found.data.op())) {
      found.shared = true;
    } else {
      return found;
    }
  }
}

Value Matrices::LaidOut(bool as_column_major) const {
  if (as_column_major == column_major) return data;
  return Transpose(data, SwapOfLastAxes(data.rank()));
}

std::vector<Index> Matrices::At(const Index& batch, Index row,
                                Index column) const {
  if (column_major) std::swap(row, column);
  if (shared) return {row, column};
  return {batch, row, column};
}

SolveOperands::SolveOperands(const Op& op)
    : flags(op.attributes()),
      a(Matrices::Find(op.operand(0), /*may_be_shared=*/true)),
      b(Matrices::Find(op.operand(1), /*may_be_shared=*/false)),
      element(op.result().element()),
      left_side(flags.GetBool("left_side")) {
  const absl::Span<const Index> dims = op.result().dims();
  batch = Product(dims.first(dims.size() - 2));
  m = dims[dims.size() - 2];
  n = dims.back();
  const std::vector<Op*> users = op.result().Users();
  column_major_x = !users.empty() &&
                   std::all_of(users.begin(), users.end(), TransposesMatrices);
  const std::string& transpose = flags.GetString("transpose_a");
  transposes_a = transpose == "TRANSPOSE" || transpose == "ADJOINT";
  conjugates_a = transpose == "ADJOINT" && IsComplex(element);
}

Value SolveOperands::Result(Value x, Builder& builder) const {
  const Value solution = ContentsOf(x, builder);
  return Matrices{Convert(solution, element), column_major_x}.LaidOut(false);
}

FactorizationOperand::FactorizationOperand(const Op& op)
    : a(op.operand(0)),
      count(Product(absl::MakeSpan(a.dims()).first(a.rank() - 2))),
      rows(a.dims().end()[-2]),
      columns(op.Is(Opcode::kCholesky) ? rows : a.dims().back()),
      element(IsHalf(a.element()) ? ElementType::kF32 : a.element()) {}

}  // namespace graft
