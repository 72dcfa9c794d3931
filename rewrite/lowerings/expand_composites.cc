#include "graft/rewrite/lowerings/expand_composites.h"

#include <limits>
#include <utility>
#include <vector>

#include "graft/ir/cloner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/bits.h"
#include "graft/rewrite/lowerings/elements/expand_elements.h"
#include "graft/rewrite/lowerings/fft/expand_fft.h"
#include "graft/rewrite/lowerings/indexing/expand_indexing.h"
#include "graft/rewrite/lowerings/products/expand_convolution.h"
#include "graft/rewrite/lowerings/random/expand_rng.h"
#include "graft/rewrite/lowerings/sorting/expand_sorting.h"
#include "graft/rewrite/rules/algebra.h"

namespace graft {
namespace {

// A kernel guards a load from each part, so fusion needs places to cut.
constexpr int kMaxConcatenatedParts = 32;

bool IsLegal(const Op& op) {
  if (op.Is(Opcode::kConcatenate)) {
    return op.num_operands() <= kMaxConcatenatedParts;
  }
  return !op.Has(kComposite) && !IsComplexFunction(op) &&
         !op.attributes().Has("compare_type");
}

Replacement DropCompareType(const Match& m, Builder& b) {
  if (IsLegal(m.root())) return Decline("it has no compare_type");
  OpSpec spec{Opcode::kCompare, m.root().operands(), m.root().attributes()};
  if (spec.attributes.GetString("compare_type") == "TOTALORDER" &&
      IsFloat(spec.operands[0].element())) {
    for (Value& operand : spec.operands) operand = TotalOrderKey(operand);
  }
  spec.attributes.Erase("compare_type");
  return b.Make(std::move(spec));
}

Value SizeAsValue(const Match& m, Builder& b) {
  const Op& op = m.root();
  return b.IndexValue(op.operand(0).dims()[op.attributes().GetInt("dimension")],
                      op.result().element());
}

Replacement IfAsCase(const Match& m, Builder& b) {
  const Op& op = m.root();
  OpSpec spec = {Opcode::kCase,
                 {Convert(Not(op.operand(0)), ElementType::kI32)}};
  for (int i = 0; i < op.num_regions(); ++i)
    spec.regions.push_back(Cloner(b).CloneRegion(op.region(i)));
  const Op* made = b.Create(std::move(spec));
  if (made == nullptr) return b.status();
  return made->results();
}

// Adds one level to the tree; the driver then comes back to its root.
Replacement ConcatenateInGroups(const Match& m, Builder& /*b*/) {
  if (IsLegal(m.root())) return Decline("it has few operands");
  const int axis = static_cast<int>(m.root().attributes().GetInt("dimension"));
  const absl::Span<const Value> parts = m.root().operands();
  std::vector<Value> groups;
  for (size_t i = 0; i < parts.size(); i += kMaxConcatenatedParts) {
    const auto group = parts.subspan(i, kMaxConcatenatedParts);
    groups.push_back(group.size() == 1
                         ? group[0]
                         : Concatenate({group.begin(), group.end()}, axis));
  }
  return Concatenate(std::move(groups), axis);
}

}  // namespace

absl::Status ExpandComposites(Module& module, const Target& target) {
  const Pattern x = Pattern::Any("x");
  const Pattern low = Pattern::Any("low");
  const Pattern high = Pattern::Any("high");
  const double infinity = std::numeric_limits<double>::infinity();
  const auto for_target = [&](auto* expand) {
    return [&target, expand](const Match& m, Builder& b) {
      return expand(m, b, target);
    };
  };
  std::vector<Rule> rules = {
      Rule("clamp", Clamp(low, x, high), Minimum(Maximum(x, low), high)),
      Rule("is-finite", IsFinite(x), Compare(Abs(x), infinity, "LT")),
      Rule("square", Square(x), x * x),
      Rule("unsigned-sign", Sign(x), Minimum(x, 1)).If(IsUnsigned(x)),
      // Zeros and NaN are their own signs.
      Rule("sign", Sign(x),
           Select(Compare(x, 0, "GT"), 1, Select(Compare(x, 0, "LT"), -1, x)))
          .If(!IsComplex(x)),
      Rule("compare-type", Opcode::kCompare, DropCompareType),
      Rule("convolution", Opcode::kConvolution,
           [&](const Match& m, Builder& b) {
             return ExpandConvolution(m, b, target);
           }),
      Rule("fft", Opcode::kFft, ExpandFft),
      Rule("dimension-size", Opcode::kGetDimensionSize, SizeAsValue),
      Rule("if", Opcode::kIf, IfAsCase),
      Rule("concatenate-tree", Opcode::kConcatenate, ConcatenateInGroups),
      Rule("rng", Opcode::kRng, ExpandRng),
      Rule("rng-bits", Opcode::kRngBitGenerator, ExpandRngBitGenerator),
      Rule("dynamic-slice", Opcode::kDynamicSlice, ExpandDynamicSlice),
      Rule("gather", Opcode::kGather, ExpandGather),
      Rule("update-slice", Opcode::kDynamicUpdateSlice,
           ExpandDynamicUpdateSlice),
      Rule("scatter", Opcode::kScatter, for_target(ExpandScatter)),
      Rule("cumulative", Opcode::kReduceWindow, for_target(ExpandCumulative)),
      Rule("reduce-window", Opcode::kReduceWindow, ExpandReduceWindow),
      Rule("select-and-scatter", Opcode::kSelectAndScatter,
           ExpandSelectAndScatter),
      Rule("sort", Opcode::kSort, for_target(ExpandSort)),
      Rule("top-k", Opcode::kTopK, for_target(ExpandTopK)),
  };
  for (Rule& rule : ElementRules()) rules.push_back(std::move(rule));
  return ApplyRules(module, rules, RewriteOptions::Lowering(IsLegal));
}

}  // namespace graft
