#include "graft/rewrite/lowerings/products/product_read.h"

#include <algorithm>
#include <utility>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/fusion/element_graph.h"

namespace graft {
namespace {

using Indexes = std::vector<Index>;

// Keeps a look back along a long chain from taking quadratic time.
constexpr int kMaxMoves = 8;

bool IsLinear(const Index& index) {
  bool is_linear = true;
  index.ForEachName([&](const AtomPtr& atom) {
    is_linear &=
        atom->kind == Atom::kSymbol || index.StrideOf(atom->name).has_value();
  });
  return is_linear;
}

bool IsMove(const Op& op) {
  return op.Is(Opcode::kTranspose) || op.Is(Opcode::kSlice) ||
         op.Is(Opcode::kBroadcastInDim) ||
         (op.Is(Opcode::kReshape) && op.operand(0).shape().is_ranked());
}

// A variable from 0 to each size, or 0 for a size of 1.
Indexes PositionIn(const Indexes& sizes, Builder& b) {
  Indexes position;
  for (const Index& size : sizes) {
    position.push_back(
        size == 1 ? 0 : b.Dim(Iterator::kParallel, "at", 0, size).variable);
  }
  return position;
}

}  // namespace

Read Read::BeforeMoves() const {
  Read read = *this;
  for (int moves = 0; moves < kMaxMoves; ++moves) {
    const Op* op = read.data.op();
    if (op == nullptr || !IsMove(*op)) break;
    Indexes source = fusion::SourceIndices(*op, read.at);
    if (!std::all_of(source.begin(), source.end(), IsLinear)) break;
    read = {op->operand(0), std::move(source)};
  }
  return read;
}

std::optional<Read> Read::ThroughWindows() const {
  const Op* windows = data.DefinedBy(Opcode::kReindex);
  if (windows == nullptr || windows->num_operands() > 2 ||
      windows->attributes().Has("where"))
    return std::nullopt;
  const Indexes& variables = windows->attributes().GetIndexes("variables");
  Read input = {windows->operand(0), windows->attributes().GetIndexes("at")};
  Indexes low;
  Indexes high;
  for (Index& index : input.at) {
    Substitution least;
    Substitution most;
    for (const Index& variable : variables) {
      const Atom& atom = *variable.AsAtom();
      const std::optional<Index> stride = index.StrideOf(atom.name);
      if (!stride || !stride->IsSize()) return std::nullopt;
      const bool rises = ProveNonNegative(*stride);
      if (!rises && !stride->is_constant()) return std::nullopt;
      least[atom.name] = rises ? 0 : atom.b - 1;
      most[atom.name] = rises ? atom.b - 1 : 0;
    }
    const Index& size = input.data.dims()[low.size()];
    low.push_back(Max(-index.Substitute(least), 0));
    high.push_back(Max(index.Substitute(most) + 1 - size, 0));
    index = index + low.back();
  }
  input.at = input.At(variables, at);
  if (const Indexes none(low.size()); low != none || high != none)
    input.data = Pad(input.data, windows->operand(1), low, high);
  return input;
}

std::optional<Index> Read::StrideAlong(const Indexes& variables) const {
  const auto last =
      std::find_if(variables.rbegin(), variables.rend(),
                   [](const Index& variable) { return variable != 0; });
  if (last == variables.rend()) return std::nullopt;
  return Linearize(at, data.dims()).StrideOf(last->AsAtom()->name);
}

Indexes Read::At(const Indexes& variables, const Indexes& values) const {
  Substitution substitution;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i] != 0)
      substitution[variables[i].AsAtom()->name] = values[i];
  }
  Indexes indices = at;
  for (Index& index : indices) index = index.Substitute(substitution);
  return indices;
}

FactorPosition::FactorPosition(const Factor& factor, Builder& b)
    : read{factor.value, PositionIn(factor.value.dims(), b)} {
  for (size_t g = 0; g < groups.size(); ++g) {
    for (const int64_t axis : factor.groups[g])
      groups[g].push_back(read.at[axis]);
  }
}

Value Arranged(const Factor& factor, const Factor::Axes& order) {
  return std::is_sorted(order.begin(), order.end())
             ? factor.value
             : Transpose(factor.value, order);
}

}  // namespace graft
