#include "graft/ir/reindex.h"

#include <utility>

#include "graft/ir/tensor_ops.h"

namespace graft {

Value Reindex(Value x, const Operand& fill, const Shape& shape,
              absl::Span<const ClampedIndex> indices,
              absl::FunctionRef<Source(absl::Span<const Index> position,
                                       absl::Span<const Index> indices)>
                  source) {
  Builder* b = BuilderOf({x, fill.caller});
  if (b == nullptr || !b->ok()) return {};
  std::vector<Value> operands = {x, b->Constant(x.element(), fill)};
  std::vector<Index> variables;
  for (const Index& dim : shape.dims())
    variables.push_back(Index::Variable(b->function().NewName("p"), 0, dim));
  for (const ClampedIndex& index : indices) {
    operands.push_back(index.values);
    variables.push_back(
        Index::Variable(b->function().NewName("v"), index.lower, index.upper));
  }
  const absl::Span<const Index> all = variables;
  Source from = source(all.first(shape.rank()), all.subspan(shape.rank()));
  return b->Make({Opcode::kReindex,
                  std::move(operands),
                  {{"variables", variables},
                   {"at", std::move(from.at)},
                   {"where", std::move(from.where)}}});
}

}  // namespace graft
