#include "graft/rewrite/fusion/kernel_lowering.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "graft/ir/cloner.h"
#include "graft/ir/combiner.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/fusion/reduction_order.h"
#include "graft/rewrite/fusion/residues.h"

namespace graft {

namespace fusion {
namespace {

// The narrowest type that holds the index, so that vectors of it stay wide.
Value ValueOf(const Index& index, Builder& b) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();
  const bool fits = ProveAtMost(index, kLimit) && ProveAtMost(-kLimit, index);
  return b.IndexValue(index, fits ? ElementType::kI32 : ElementType::kI64);
}

// A word of a 64-bit position in `shape`, as counter-based generators take it.
// As an index it needs no 64-bit lanes, of which a vector has only half as
// many.
std::optional<Index> WordOfPosition(Value wide, ElementType word,
                                    const Shape& shape) {
  if (!IsInteger(word) || ByteWidth(word) > 4 || ByteWidth(wide.element()) != 8)
    return std::nullopt;
  const Op* shift = wide.DefinedBy(Opcode::kShiftRightLogical);
  const std::optional<Index> position =
      ResidueOf(shift != nullptr ? shift->operand(0) : wide, 32);
  // The arithmetic of indices must not overflow.
  if (!position || !ProveNonNegative(*position) ||
      !ProveAtMost(*position, shape.NumElements()))
    return std::nullopt;
  return ResidueOf(wide, 8 * ByteWidth(word));
}

// The type that result i of an unrolled reduce accumulates in.
ElementType AccumulatorType(const Op& reduce, int i) {
  const std::optional<Opcode> op = CombiningOp(reduce.region(), i);
  const ElementType element = reduce.result(i).element();
  return IsHalf(element) && (op == Opcode::kAdd || op == Opcode::kMultiply)
             ? ElementType::kF32
             : element;
}

// True for a load that gives zero if one of the conditions is negative.
bool IsZeroUnless(Value value, absl::Span<const Index> conditions) {
  const Op* load = value.DefinedBy(Opcode::kLoad);
  if (load == nullptr) return false;
  const std::vector<Index>& guards = load->attributes().GetIndexes("where");
  return std::all_of(conditions.begin(), conditions.end(), [&](const Index& c) {
    return std::find(guards.begin(), guards.end(), c) != guards.end();
  });
}

bool HasNoBitsSet(Value value) {
  const Op* constant = value.DefinedBy(Opcode::kConstant);
  if (constant == nullptr) return false;
  const Tensor& data = constant->attributes().GetTensor("value");
  return std::all_of(data.data(), data.data() + data.bytes(),
                     [](std::byte part) { return part == std::byte(); });
}

class KernelLowering {
 public:
  KernelLowering(const Kernel& kernel, Builder& builder)
      : kernel_(kernel), b_(builder) {}

  void Run(absl::FunctionRef<Value(Value)> buffer_of) {
    std::vector<Value> read;
    std::vector<Value> written;
    const auto note = [&](Value value, std::vector<Value>& list) {
      if (buffers_.emplace(value, Value()).second) list.push_back(value);
    };
    for (const Use& store : kernel_.stores) note(store.value, written);
    for (const Element& element : kernel_.elements) {
      for (const std::vector<Use>* uses :
           {&element.operands, &element.indices}) {
        for (const Use& use : *uses) {
          if (!use.element->is_computed) note(use.value, read);
        }
      }
    }
    LoopSpec loop;
    for (const Value value : read) loop.inputs.push_back(buffer_of(value));
    for (const Value value : written) loop.outputs.push_back(buffer_of(value));
    read.insert(read.end(), written.begin(), written.end());
    EmitDomain(0, std::move(loop), read);
  }

 private:
  // Emits the levels from `first` on, those up to the next break as one loop.
  void EmitDomain(size_t first, LoopSpec loop,
                  absl::Span<const Value> arguments) {
    size_t end = first;
    while (end < kernel_.domain.size() &&
           (end == first || !kernel_.domain[end - 1]->ends_loop)) {
      for (const Index& variable : kernel_.domain[end++]->variables)
        loop.dims.push_back({variable});
    }
    b_.set_location(kernel_.anchor->location());
    b_.Loop(loop, [&](absl::Span<const Value> buffers) {
      for (size_t i = 0; i < arguments.size(); ++i) {
        buffers_[arguments[i]] = buffers[i];
        buffers[i].set_name(arguments[i].name());
      }
      Block& block = b_.block();
      for (size_t level = first; level < end; ++level)
        blocks_[kernel_.domain[level]] = &block;
      for (const Use& store : kernel_.stores) {
        if (blocks_[store.element->scope] != &block) continue;
        const Value scalar = Get(store);
        b_.SetInsertionPoint(block);
        b_.Store(scalar, buffers_[store.value], store.element->at);
      }
      b_.SetInsertionPoint(block);
      if (end < kernel_.domain.size()) EmitDomain(end, {}, {});
      return std::vector<Value>();
    });
  }

  // Emits the scalar at the end of its scope's block, unless it is there.
  Value Get(const Use& use) {
    const Element& element = *use.element;
    if (const auto found = scalars_.find({&element, use.value});
        found != scalars_.end())
      return found->second;
    BindNames(element.at);
    BindNames(element.guards);
    for (const std::vector<Index>& conditions : element.conditions)
      BindNames(conditions);
    if (!element.is_computed) {
      MoveTo(element);
      scalars_[{&element, use.value}] =
          b_.Make({Opcode::kLoad,
                   {buffers_[use.value]},
                   {{"at", element.at}, {"where", element.guards}}});
    } else if (element.loop != nullptr) {
      EmitReductions(*element.loop);
    } else {
      std::vector<Value> operands;
      operands.reserve(element.operands.size());
      for (const Use& operand : element.operands)
        operands.push_back(Get(operand));
      MoveTo(element);
      Define(element, Compute(element, std::move(operands)));
    }
    return scalars_[{&element, use.value}];
  }

  void BindNames(absl::Span<const Index> indices) {
    for (const Index& index : indices) {
      index.ForEachName([&](const AtomPtr& atom) {
        if (atom->kind != Atom::kRuntime || !bound_.insert(atom->name).second)
          return;
        const Use& use = kernel_.bindings.at(atom->name);
        const Value value = Get(use);
        MoveTo(*use.element);
        b_.Create(
            {Opcode::kBindIndex, {value}, {{"variable", Index::Of(atom)}}});
      });
    }
  }

  void MoveTo(const Element& element) {
    b_.SetInsertionPoint(*blocks_[element.scope]);
    if (const Op* op = element.value.op()) b_.set_location(op->location());
  }

  void Define(const Element& element, absl::Span<const Value> results) {
    const Op& op = *element.value.op();
    for (int i = 0; i < op.num_results(); ++i)
      scalars_[{&element, op.result(i)}] = results[i];
  }

  std::vector<Value> Compute(const Element& element,
                             std::vector<Value> operands) {
    const Op& op = *element.value.op();
    const ElementType type = op.result().element();
    const Attributes& attributes = op.attributes();
    if (op.Is(Opcode::kConvert)) {
      if (const std::optional<Index> word =
              WordOfPosition(operands[0], type, op.result().shape()))
        return {b_.IndexValue(*word, type)};
    }
    if (op.Has(kElementwise))
      return {b_.Make({op.opcode(),
                       std::move(operands),
                       attributes,
                       {Type::Scalar(type)}})};
    switch (op.opcode()) {
      case Opcode::kReduce:
        return ReduceUnrolled(op, operands);
      case Opcode::kConstant:
        return {
            b_.Constant(attributes.GetTensor("value").Reinterpret(type, {}))};
      case Opcode::kIndexValue:
        return {b_.IndexValue(attributes.GetIndex("value"), type)};
      case Opcode::kIota: {
        const Index& position = element.at[attributes.GetInt("iota_dimension")];
        return {IsInteger(type) ? b_.IndexValue(position, type)
                                : Convert(ValueOf(position, b_), type)};
      }
      default:
        return {Choose(element, operands)};
    }
  }

  Value Choose(const Element& element, absl::Span<const Value> choices) {
    // With no choice the element is out of bounds, and nobody looks at it.
    if (choices.empty()) return b_.Constant(element.value.element(), 0);
    if (choices.size() == 2 &&
        IsZeroUnless(choices[0], element.conditions[0]) &&
        HasNoBitsSet(choices[1]))
      return choices[0];
    Value chosen = choices.back();
    for (int i = static_cast<int>(choices.size()) - 2; i >= 0; --i) {
      Value holds;
      for (const Index& condition : element.conditions[i]) {
        const Value test = Ge(ValueOf(condition, b_), 0);
        holds = holds ? holds & test : test;
      }
      chosen = Select(holds, choices[i], chosen);
    }
    return chosen;
  }

  // `operands` are the initial values, and then each step's contributions.
  std::vector<Value> ReduceUnrolled(const Op& op,
                                    absl::Span<const Value> operands) {
    const int count = op.num_results();
    std::vector<Value> accumulators(count);
    for (int i = 0; i < count; ++i)
      accumulators[i] = Convert(operands[i], AccumulatorType(op, i));
    for (size_t step = count; step < operands.size(); step += count) {
      std::vector<Value> arguments;
      arguments.reserve(op.num_operands());
      for (int i = 0; i < count; ++i)
        arguments.push_back(Convert(accumulators[i], op.result(i).element()));
      arguments.insert(arguments.end(), &operands[step],
                       &operands[step] + count);
      const std::vector<Value> next = Cloner(b_).Inline(op.region(), arguments);
      for (int i = 0; i < count; ++i) {
        const ElementType wide = AccumulatorType(op, i);
        accumulators[i] = wide == op.result(i).element()
                              ? next[i]
                              : b_.Make({*CombiningOp(op.region(), i),
                                         {accumulators[i],
                                          Convert(operands[step + i], wide)}});
      }
    }
    for (int i = 0; i < count; ++i)
      accumulators[i] = Convert(accumulators[i], op.result(i).element());
    return accumulators;
  }

  // One loop computes all of the scope's members.
  void EmitReductions(const Scope& scope) {
    LoopSpec loop;
    for (const Index& variable : scope.variables)
      loop.dims.push_back({variable, Iterator::kReduction});
    std::vector<Use> contributions;
    for (const Element* member : scope.members) {
      const size_t count = member->operands.size() / 2;
      for (size_t i = 0; i < count; ++i) {
        loop.initial_values.push_back(Get(member->operands[i]));
        contributions.push_back(member->operands[count + i]);
      }
    }
    const auto combine = [&](absl::Span<const Value> arguments) {
      std::vector<Value> combined;
      for (const Element* member : scope.members) {
        const Op& reduce = *member->value.op();
        std::vector<Value> pairs;
        for (const size_t half : {size_t{0}, arguments.size() / 2}) {
          const absl::Span<const Value> own =
              arguments.subspan(half + combined.size(), reduce.num_results());
          pairs.insert(pairs.end(), own.begin(), own.end());
        }
        for (const Value result : CombineParts(reduce, pairs, b_))
          combined.push_back(result);
      }
      return combined;
    };
    const bool is_serial =
        OrderOf(*scope.members[0]->value.op()) == ReductionOrder::kSerial;
    if (!is_serial) loop.combiner = combine;
    MoveTo(*scope.members[0]);
    const std::vector<Value> results =
        b_.Loop(loop, [&](absl::Span<const Value> carried) {
          blocks_[&scope] = &b_.block();
          std::vector<Value> scalars(carried.begin(), carried.end());
          for (const Use& contribution : contributions)
            scalars.push_back(Get(contribution));
          b_.SetInsertionPoint(*blocks_[&scope]);
          return is_serial ? combine(scalars) : scalars;
        });
    absl::Span<const Value> rest = results;
    for (const Element* member : scope.members) {
      Define(*member, rest);
      rest.remove_prefix(member->operands.size() / 2);
    }
  }

  const Kernel& kernel_;
  Builder& b_;
  absl::flat_hash_map<Value, Value> buffers_;
  absl::flat_hash_set<std::string> bound_;
  absl::flat_hash_map<const Scope*, Block*> blocks_;
  absl::flat_hash_map<std::pair<const Element*, Value>, Value> scalars_;
};

}  // namespace

void LowerKernel(const Kernel& kernel,
                 absl::FunctionRef<Value(Value)> buffer_of, Builder& builder) {
  KernelLowering(kernel, builder).Run(buffer_of);
}

}  // namespace fusion

}  // namespace graft
