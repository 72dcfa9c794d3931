#include "graft/rewrite/lowerings/split_complex.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/complex_parts.h"

namespace graft {
namespace {

// True if two values take this one's place.
bool IsPair(const Type& type) {
  return IsComplex(type.element) && !type.is_buffer;
}

bool AnyComplex(absl::Span<const Value> values) {
  return std::any_of(values.begin(), values.end(),
                     [](Value value) { return IsComplex(value.element()); });
}

// Backends have no real or imag, even of a float.
bool NeedsSplitting(const Op& op) {
  return op.Is(Opcode::kReal) || op.Is(Opcode::kImag) ||
         AnyComplex(op.operands()) || AnyComplex(op.results());
}

// The type of each part, or of the one real buffer.
Type RealType(const Type& type) {
  Type real = type.WithElement(RealPartOf(type.element));
  if (!IsComplex(type.element) || !type.is_buffer) return real;
  std::vector<Index> dims = type.dims();
  if (!type.shape.is_ranked()) dims = {type.shape.NumElements()};
  dims.emplace_back(2);
  return real.WithShape(Shape(std::move(dims)));
}

// Copies a loop, with all the complex values in it split.
class Splitter {
 public:
  explicit Splitter(Builder& builder) : builder_(builder), cloner_(builder) {
    cloner_.set_hook([this](Op& op) {
      if (!NeedsSplitting(op)) return false;
      builder_.set_location(op.location());
      if (builder_.ok()) Split(op);
      return true;
    });
  }

  Replacement SplitLoop(const Op& loop) {
    SplitOuterValues(loop);
    SplitRegions(loop);
    std::vector<Value> results;
    for (Value result : loop.results()) {
      const Parts parts = PartsOf(result);
      results.push_back(parts.imag ? Complex(parts.real, parts.imag)
                                   : parts.real);
    }
    if (!unsplittable_.empty()) return Decline(unsplittable_);
    return results;
  }

 private:
  Parts PartsOf(Value value) const {
    const auto pair = pairs_.find(value);
    return pair == pairs_.end() ? Parts{cloner_(value)} : pair->second;
  }

  void Define(Value value, Parts parts) {
    if (IsPair(value.type())) {
      pairs_[value] = parts;
    } else {
      cloner_.Map(value, parts.real);
    }
  }

  // Between a list of values and the list of all their parts.
  std::vector<Value> Flatten(absl::Span<const Value> values) const {
    std::vector<Value> flat;
    for (Value value : values) {
      const Parts parts = PartsOf(value);
      flat.push_back(parts.real);
      if (IsPair(value.type())) flat.push_back(parts.imag);
    }
    return flat;
  }
  void Define(absl::Span<const Value> values, absl::Span<const Value> flat) {
    const Value* next = flat.begin();
    for (Value value : values) {
      Define(value, {*next++, IsPair(value.type()) ? *next++ : Value()});
    }
  }

  // Splits, ahead of the loop, the complex values that it takes from outside.
  void SplitOuterValues(const Op& loop) {
    absl::flat_hash_set<Value> seen;
    const auto visit = [&](const Op& op) {
      for (Value value : op.operands()) {
        if (IsComplex(value.element()) && seen.insert(value).second) {
          SplitOuterValue(value);
        }
      }
      for (Value result : op.results()) seen.insert(result);
      for (int i = 0; i < op.num_regions(); ++i) {
        for (Value argument : op.region(i).arguments()) seen.insert(argument);
      }
    };
    visit(loop);
    for (int i = 0; i < loop.num_regions(); ++i) loop.region(i).Walk(visit);
  }

  void SplitOuterValue(Value value) {
    const Type type = RealType(value.type());
    if (type.is_buffer) {
      Define(value, {builder_.Make({Opcode::kView, {value}, {}, {type}})});
    } else if (type.is_scalar() && value.DefinedBy(Opcode::kConstant)) {
      SplitConstant(*value.op());
    } else {
      Define(value, {Real(value), Imag(value)});
    }
  }

  void Split(const Op& op) {
    if (op.num_regions() > 0) {
      SplitRegions(op);
    } else if (op.Has(kElementwise)) {
      SplitElementwise(op);
    } else if (op.Is(Opcode::kConstant) && op.result().type().is_scalar()) {
      SplitConstant(op);
    } else if (op.Is(Opcode::kLoad) || op.Is(Opcode::kStore)) {
      SplitAccess(op);
    } else if (op.Is(Opcode::kAlloc) || op.Is(Opcode::kView)) {
      Define(op.result(), {builder_.Make({op.opcode(),
                                          Flatten(op.operands()),
                                          op.attributes(),
                                          {RealType(op.result().type())}})});
    } else {
      GiveUp(op);
    }
  }

  void SplitRegions(const Op& op) {
    if (op.Has(kLoop)) {
      for (Value operand : LoopView(op).buffers()) {
        if (IsPair(operand.type())) return GiveUp(op);
      }
    }
    OpSpec spec = {op.opcode(), Flatten(op.operands()), op.attributes()};
    for (int i = 0; i < op.num_regions(); ++i) {
      spec.regions.push_back(SplitRegion(op.region(i)));
    }
    builder_.set_location(op.location());
    if (const Op* copy = builder_.Create(std::move(spec))) {
      Define(op.results(), copy->results());
    }
  }

  std::unique_ptr<Block> SplitRegion(const Block& region) {
    std::vector<Type> types;
    for (const Type& type : TypesOf(region.arguments())) {
      types.insert(types.end(), IsPair(type) ? 2 : 1, RealType(type));
    }
    return builder_.Region(types, [&](absl::Span<const Value> arguments) {
      Define(region.arguments(), arguments);
      for (Op& op : region) {
        if (!op.Has(kTerminator)) cloner_.Clone(op);
      }
      return Flatten(region.returned());
    });
  }

  void SplitElementwise(const Op& op) {
    std::vector<Parts> operands;
    for (Value operand : op.operands()) operands.push_back(PartsOf(operand));
    const std::optional<Parts> result = ComputeOnParts(op, operands, builder_);
    if (!result) return GiveUp(op);
    Define(op.result(), *result);
  }

  void SplitConstant(const Op& op) {
    const Tensor& value = op.attributes().GetTensor("value");
    const auto part = [&](double number) {
      return builder_.Constant(RealPartOf(value.element()), number);
    };
    Define(op.result(), {part(value.GetReal(0)), part(value.GetImag(0))});
  }

  void SplitAccess(const Op& op) {
    const auto at_part = [&](int part) {
      Attributes attributes = op.attributes();
      std::vector<Index> at = attributes.GetIndexes("at");
      at.emplace_back(part);
      attributes.Set("at", std::move(at));
      return attributes;
    };
    const Value buffer = cloner_(op.operands().back());
    if (op.Is(Opcode::kLoad)) {
      Define(op.result(), {builder_.Make({op.opcode(), {buffer}, at_part(0)}),
                           builder_.Make({op.opcode(), {buffer}, at_part(1)})});
    } else {
      const Parts value = PartsOf(op.operand(0));
      builder_.Create({op.opcode(), {value.real, buffer}, at_part(0)});
      builder_.Create({op.opcode(), {value.imag, buffer}, at_part(1)});
    }
  }

  // A failed builder makes nothing more.
  void GiveUp(const Op& op) {
    unsplittable_ = absl::StrCat("a ", op.info().name,
                                 " works on complex tensors; run 'fuse' first");
    builder_.Fail(Invalid(unsplittable_));
  }

  Builder& builder_;
  Cloner cloner_;
  absl::flat_hash_map<Value, Parts> pairs_;
  std::string unsplittable_;
};

// An outermost loop is rewritten whole, so that its buffers' views are outside.
bool IsOutermostComplexLoop(const Op& op) {
  if (!op.Has(kLoop)) return false;
  for (const Op* outer = op.parent(); outer; outer = outer->parent()) {
    if (outer->Has(kLoop)) return false;
  }
  bool found = NeedsSplitting(op);
  for (int i = 0; i < op.num_regions(); ++i) {
    op.region(i).Walk([&](Op& inner) { found |= NeedsSplitting(inner); });
  }
  return found;
}

}  // namespace

absl::Status SplitComplex(Module& module, const Target&) {
  const Rule rule = Rule("split-complex-loop", Pattern::Having(kLoop),
                         [](const Match& match, Builder& builder) {
                           return Splitter(builder).SplitLoop(match.root());
                         })
                        .If({"it is an outermost loop with complex values",
                             [](const Match& m) {
                               return IsOutermostComplexLoop(m.root());
                             }});
  return ApplyRules(module, {rule}, RewriteOptions::Lowering([](const Op& op) {
                      return !IsOutermostComplexLoop(op);
                    }));
}

}  // namespace graft
