#include "graft/rewrite/lowerings/widen_halves.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/cloner.h"
#include "graft/ir/combiner.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/bits.h"

namespace graft {
namespace {

constexpr ElementType kWide = ElementType::kF32;

// ---- Accumulators.

// The combining op, if accumulator i is to be carried in f32. A maximum or a
// minimum is the same either way, but so remains one op, which schedules know.
std::optional<Opcode> WideOp(const Block& combiner, int i) {
  if (!IsHalf(combiner.argument(i).element())) return std::nullopt;
  return CombiningOp(combiner, i);
}

bool HasNarrowAccumulator(const Op& op) {
  const Block* combiner = op.Has(kLoop) ? LoopView(op).combiner() : nullptr;
  if (combiner == nullptr) return false;
  for (int i = 0; std::cmp_less(i, combiner->returned().size()); ++i) {
    if (WideOp(*combiner, i)) return true;
  }
  return false;
}

// Takes one value for each accumulator.
std::vector<Value> Widened(const Block& combiner, absl::Span<const Value> of) {
  std::vector<Value> values(of.begin(), of.end());
  for (int i = 0; std::cmp_less(i, values.size()); ++i) {
    if (WideOp(combiner, i)) values[i] = Convert(values[i], kWide);
  }
  return values;
}

std::vector<Value> ConvertedLike(absl::Span<const Value> models,
                                 absl::Span<const Value> values) {
  std::vector<Value> converted;
  for (size_t i = 0; i < values.size(); ++i) {
    converted.push_back(Convert(values[i], models[i].element()));
  }
  return converted;
}

// The other accumulators see the wide ones rounded.
std::vector<Value> CombineWide(const Block& combiner,
                               absl::Span<const Value> arguments,
                               Cloner& cloner) {
  std::vector<Value> results =
      cloner.Inline(combiner, ConvertedLike(combiner.arguments(), arguments));
  const int count = static_cast<int>(results.size());
  for (int i = 0; i < count; ++i) {
    if (const std::optional<Opcode> op = WideOp(combiner, i)) {
      results[i] =
          cloner.builder().Make({*op, {arguments[i], arguments[count + i]}});
    }
  }
  return results;
}

Replacement WidenAccumulators(const Match& match, Builder& builder) {
  const Op& op = match.root();
  if (!HasNarrowAccumulator(op)) return Decline("no accumulator is narrow");
  const LoopView loop(op);
  const Block& combiner = *loop.combiner();
  const std::vector<Value> first = Widened(combiner, loop.initial_values());
  OpSpec spec = {op.opcode(), op.operands(), op.attributes()};
  std::copy_backward(first.begin(), first.end(), spec.operands.end());

  Cloner cloner(builder);
  spec.regions.push_back(builder.Region(
      TypesOf(loop.body().arguments()), [&](absl::Span<const Value> buffers) {
        return Widened(combiner, cloner.Inline(loop.body(), buffers));
      }));
  std::vector<Type> types = TypesOf(first);
  for (Value value : first) types.push_back(value.type());
  spec.regions.push_back(
      builder.Region(types, [&](absl::Span<const Value> arguments) {
        return CombineWide(combiner, arguments, cloner);
      }));
  const Op* wide = builder.Create(std::move(spec));
  if (wide == nullptr) return builder.status();
  RemoveDeadCode(wide->region(1));
  return ConvertedLike(op.results(), wide->results());
}

// ---- Arithmetic.

bool IsNarrowArithmetic(const Op& op) {
  if (!op.Has(kElementwise) || op.Is(Opcode::kConvert) ||
      op.Is(Opcode::kBitcastConvert) || !IsHalf(op.operand(0).element())) {
    return false;
  }
  const Op* outer = op.parent();
  while (outer != nullptr && !outer->Has(kLoop)) outer = outer->parent();
  return outer != nullptr;
}

Replacement WidenArithmetic(const Match& match, Builder& builder) {
  const Op& op = match.root();
  if (!IsNarrowArithmetic(op)) return Decline("it is not narrow arithmetic");
  OpSpec spec = {op.opcode(), {}, op.attributes()};
  // A conversion to f32 need not keep a NaN's sign and payload.
  const bool by_bits =
      op.attributes().GetString("compare_type") == "TOTALORDER";
  if (by_bits) spec.attributes.Erase("compare_type");
  for (Value operand : op.operands()) {
    spec.operands.push_back(by_bits ? TotalOrderKey(operand)
                                    : Convert(operand, kWide));
  }
  return Convert(builder.Make(std::move(spec)), op.result().element());
}

}  // namespace

absl::Status WidenHalves(Module& module, const Target&) {
  // Accumulators go first, while each combiner is still one op.
  GRAFT_RETURN_IF_ERROR(ApplyRules(
      module, {Rule("widen-accumulators", Opcode::kLoop, WidenAccumulators)},
      RewriteOptions::Lowering(std::not_fn(HasNarrowAccumulator))));
  return ApplyRules(module,
                    {Rule("widen-arithmetic", Pattern::Having(kElementwise),
                          WidenArithmetic)},
                    RewriteOptions::Lowering(std::not_fn(IsNarrowArithmetic)));
}

}  // namespace graft
