#include "graft/rewrite/fusion/relayout.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/fusion/element_graph.h"

namespace graft::fusion {
namespace {

// Fewer rows than this neither fill the lanes nor repay the transpose.
constexpr int64_t kFewRows = 31;
// A longer row fills several vectors by itself.
constexpr int64_t kLongestRow = 64;

bool IsReducedByRows(const Op& op) {
  return op.Is(Opcode::kReduce) &&
         op.attributes().GetInts("dimensions") ==
             std::vector<int64_t>{op.operand(0).rank() - 1};
}

// The broadcast's operand ends with the result's last two axes, of many short
// rows, and is repeated many times.
bool RepeatsShortRows(const Op& broadcast) {
  const Value x = broadcast.operand(0);
  const Value result = broadcast.result();
  const std::vector<int64_t>& axes =
      broadcast.attributes().GetInts("broadcast_dimensions");
  const int rank = x.rank();
  return rank >= 2 && axes[rank - 1] == result.rank() - 1 &&
         axes[rank - 2] == result.rank() - 2 &&
         !ProveAtMost(x.dims()[rank - 2], kFewRows) &&
         !ProveAtMost(x.dims().back(), kMaxUnrolledExtent) &&
         ProveAtMost(x.dims().back(), kLongestRow) &&
         !ProveAtMost(result.shape().NumElements(),
                      kFewRows * x.shape().NumElements());
}

Value FromStoredTranspose(const Op& broadcast, Builder& b) {
  const Value x = broadcast.operand(0);
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::vector<int64_t> axes =
      broadcast.attributes().GetInts("broadcast_dimensions");
  for (std::vector<int64_t>* list : {&order, &axes})
    std::reverse(list->end() - 2, list->end());
  const Value stored = b.Make({Opcode::kToBuffer, {Transpose(x, order)}});
  return BroadcastInDim(b.Make({Opcode::kToTensor, {stored}}),
                        broadcast.result().shape(), axes);
}

}  // namespace

absl::Status TransposeReusedRows(Block& block) {
  // The values that only such reductions read, through elementwise ops.
  absl::flat_hash_set<const Op*> reduced;
  const auto reduces = [&](const Op* user) { return reduced.contains(user); };
  Builder b(*block.back());
  for (Op* op = block.back(); op != nullptr && b.ok(); op = op->previous()) {
    if (IsReducedByRows(*op)) reduced.insert(op);
    if (!op->Has(kElementwise) && !op->Is(Opcode::kBroadcastInDim)) continue;
    const std::vector<Op*> users = op->result().Users();
    if (users.empty() || !std::all_of(users.begin(), users.end(), reduces))
      continue;
    if (op->Has(kElementwise)) {
      reduced.insert(op);
    } else if (RepeatsShortRows(*op)) {
      b.SetInsertionPoint(block, op->next());
      b.set_location(op->location());
      if (const Value replacement = FromStoredTranspose(*op, b))
        op->result().ReplaceAllUsesWith(replacement);
    }
  }
  return b.status();
}

}  // namespace graft::fusion
