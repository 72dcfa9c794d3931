#include "graft/rewrite/schedule/replicator.h"

#include <algorithm>

namespace graft {
namespace {

// Each thread's part of a staged row is rounded up to any number of lanes.
constexpr int64_t kRegisterRowMultiple = 16;

absl::string_view SpaceOf(Value buffer) {
  const Op* alloc = buffer.DefinedBy(Opcode::kAlloc);
  return alloc != nullptr ? alloc->attributes().GetString("space")
                          : absl::string_view();
}

bool AnyIndexUses(const Attributes& attributes, absl::string_view name) {
  bool uses = false;
  attributes.ForEachIndex(
      [&](const Index& index) { uses |= index.Uses(name); });
  return uses;
}

class OpReplicator {
 public:
  OpReplicator(const Op& op, const Placement& placement,
               const Schedule& schedule, Builder& b)
      : op_(op), placement_(placement), schedule_(schedule), b_(b) {}

  OpSpec SpecFor(Instance& instance) {
    if (op_.Is(Opcode::kBindIndex)) {
      const std::string& name =
          op_.attributes().GetIndex("variable").AsAtom()->name;
      instance.substitution[name] = Index::Runtime(b_.function().NewName(name));
    }
    OpSpec spec = {op_.opcode(), instance(op_.operands()),
                   op_.attributes().Substitute(instance.substitution)};
    if (op_.Has(kNeedsType)) spec.types = {op_.result().type()};
    if (op_.Has(kElementwise) && op_.Has(kNeedsType))
      spec.types[0].shape = spec.operands[0].shape();
    if (op_.info().FindAttribute("where") != nullptr) AddGuards(instance, spec);
    if (op_.info().FindAttribute("lane") != nullptr) AddLane(spec);
    if (op_.Is(Opcode::kAlloc) && SpaceOf(op_.result()) == "register")
      SpreadArray(spec);
    if (op_.attributes().Has("at") &&
        SpaceOf(op_.operands().back()) == "register")
      SpreadAccess(spec);
    return spec;
  }

 private:
  // A load that ignores a dimension is as safe past its end as within it.
  void AddGuards(const Instance& instance, OpSpec& spec) const {
    std::vector<Index> where = spec.attributes.GetIndexes("where");
    for (const Instance::Guard& guard : instance.guards) {
      if (op_.Has(kHasEffects) || AnyIndexUses(op_.attributes(), guard.name))
        where.push_back(guard.condition);
    }
    std::erase_if(where, ProveNonNegative);
    spec.attributes.Set("where", std::move(where));
  }

  void AddLane(OpSpec& spec) const {
    if (!placement_.lane) return;
    const bool is_store = op_.Is(Opcode::kStore);
    if (!is_store &&
        !AnyIndexUses(spec.attributes, placement_.lane->AsAtom()->name))
      return;
    spec.attributes.Set("lane", *placement_.lane);
    if (is_store &&
        RootBuffer(op_.operand(1)).block() == &b_.function().body()) {
      spec.attributes.Set("streaming", Max(schedule_.streaming, 0));
    }
  }

  void SpreadArray(OpSpec& spec) const {
    const int threads = GroupSize(schedule_);
    const Index each =
        CeilDiv(spec.types[0].dims()[0], threads * kRegisterRowMultiple) *
        kRegisterRowMultiple;
    spec.types[0].shape = Shape({threads, each});
  }

  void SpreadAccess(OpSpec& spec) const {
    const int threads = GroupSize(schedule_);
    const int lanes = placement_.lanes();
    const Index position = spec.attributes.GetIndexes("at")[0];
    const Index vector = FloorDiv(position, lanes);
    spec.attributes.Set("at", std::vector{Mod(vector, threads),
                                          FloorDiv(vector, threads) * lanes +
                                              Mod(position, lanes)});
    // There is room past the row's end, and a guard would only cost a select.
    if (op_.Is(Opcode::kStore)) spec.attributes.Erase("where");
  }

  const Op& op_;
  const Placement& placement_;
  const Schedule& schedule_;
  Builder& b_;
};

void StoreFromOneThread(OpSpec spec, Builder& b) {
  LoopDim thread = b.Dim(Iterator::kParallel, "t", 0, 1);
  thread.tag = LoopTag::kThread;
  b.Loop({{thread}}, [&](auto) {
    b.Create(std::move(spec));
    return std::vector<Value>();
  });
}

}  // namespace

Value Instance::operator()(Value original) const {
  for (const Instance* instance = this; instance != nullptr;
       instance = instance->outer) {
    const auto found = instance->values.find(original);
    if (found != instance->values.end()) return found->second;
  }
  return original;
}

std::vector<Value> Instance::operator()(
    absl::Span<const Value> originals) const {
  std::vector<Value> copies;
  copies.reserve(originals.size());
  for (const Value original : originals) copies.push_back((*this)(original));
  return copies;
}

void Replicate(const Op& op, absl::Span<Instance> instances,
               const Placement& placement, const Schedule& schedule,
               Builder& builder) {
  struct Made {
    std::vector<Value> operands;
    Attributes attributes;
    Value result;
  };
  std::vector<Made> made;
  builder.set_location(op.location());
  OpReplicator replicator(op, placement, schedule, builder);
  for (Instance& instance : instances) {
    OpSpec spec = replicator.SpecFor(instance);
    if (op.Is(Opcode::kStore) && placement.is_group_wide) {
      StoreFromOneThread(std::move(spec), builder);
    } else if (op.num_results() == 0) {
      builder.Create(std::move(spec));
    } else {
      auto same =
          std::find_if(made.begin(), made.end(), [&](const Made& other) {
            return !op.Has(kAllocates) && other.operands == spec.operands &&
                   other.attributes == spec.attributes;
          });
      if (same == made.end()) {
        same = made.insert(same, {spec.operands, spec.attributes, {}});
        same->result = builder.Make(std::move(spec));
      }
      instance.values[op.result()] = same->result;
    }
  }
}

int GroupSize(const Schedule& schedule) {
  int threads = 1;
  for (const auto& [name, split] : schedule.splits)
    threads = std::max(threads, split.threads);
  return threads;
}

}  // namespace graft
