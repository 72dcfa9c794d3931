#include "graft/ir/control_flow.h"

#include <utility>

#include "graft/ir/building.h"

namespace graft {
namespace {

using internal::MakeResults;

std::vector<Value> Choose(Builder& builder, Opcode opcode, Value selector,
                          absl::Span<const Branch> branches) {
  OpSpec spec = {opcode, {selector}};
  size_t count = 0;
  for (const Branch& branch : branches) {
    spec.regions.push_back(builder.Region({}, [&](auto) {
      std::vector<Value> results = branch();
      count = results.size();
      return results;
    }));
  }
  return MakeResults(builder, std::move(spec), count);
}

}  // namespace

std::vector<Value> While(
    Builder& builder, absl::Span<const Value> initial_values,
    absl::FunctionRef<Value(absl::Span<const Value>)> condition,
    RegionBody body, Caller caller) {
  OpSpec spec = {Opcode::kWhile,
                 {initial_values.begin(), initial_values.end()}};
  const std::vector<Type> types = TypesOf(initial_values);
  spec.regions.push_back(
      builder.At(caller).Region(types, [&](absl::Span<const Value> carried) {
        return std::vector{condition(carried)};
      }));
  spec.regions.push_back(builder.Region(types, body));
  return MakeResults(builder, std::move(spec), types.size());
}

std::vector<Value> Repeat(Builder& builder, const Index& count,
                          absl::Span<const Value> initial_values,
                          RegionBody body, Caller caller) {
  OpSpec spec = {Opcode::kRepeat,
                 {initial_values.begin(), initial_values.end()},
                 {{"count", count}}};
  spec.regions.push_back(
      builder.At(caller).Region(TypesOf(initial_values), body));
  return MakeResults(builder, std::move(spec), initial_values.size());
}

std::vector<Value> Case(Builder& builder, Value index,
                        absl::Span<const Branch> branches, Caller caller) {
  return Choose(builder.At(caller), Opcode::kCase, index, branches);
}

std::vector<Value> If(Builder& builder, Value predicate, const Branch& on_true,
                      const Branch& on_false, Caller caller) {
  return Choose(builder.At(caller), Opcode::kIf, predicate,
                {on_true, on_false});
}

bool IsHostLoop(const Op& op) {
  return op.Is(Opcode::kWhile) || op.Is(Opcode::kRepeat);
}

bool IsHostLevel(const Block& block) {
  const Block* outer = &block;
  while (outer->parent() != nullptr && outer->parent()->Has(kControl))
    outer = outer->parent()->block();
  return outer == &block.function().body();
}

bool IsHostBuffer(Value buffer) {
  return IsHostLevel(*RootBuffer(buffer).block());
}

std::vector<Block*> HostBlocks(Block& block) {
  std::vector<Block*> blocks = {&block};
  for (size_t next = 0; next < blocks.size(); ++next) {
    for (const Op& op : *blocks[next]) {
      for (int i = 0; op.Has(kControl) && i < op.num_regions(); ++i)
        blocks.push_back(&op.region(i));
    }
  }
  return blocks;
}

bool IsDefinedIn(const Block& block, Value value) {
  const Block* home = value.block();
  while (home != &block && home->parent() != nullptr)
    home = home->parent()->block();
  return home == &block;
}

}  // namespace graft
