#include "graft/rewrite/schedule/replicator.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/schedule/lane_offsets.h"
#include "graft/rewrite/schedule/local_arrays.h"

namespace graft {
namespace {

// Each thread's part of a staged row is rounded up to any number of lanes.
constexpr int64_t kRegisterRowMultiple = 16;

bool AnyIndexUses(const Attributes& attributes, absl::string_view name) {
  bool uses = false;
  attributes.ForEachIndex(
      [&](const Index& index) { uses |= index.Uses(name); });
  return uses;
}

// Also by way of a variable's bounds.
bool DependsOn(const Index& index, absl::string_view name) {
  bool depends = false;
  index.ForEachName([&](const AtomPtr& atom) {
    depends = depends || atom->name == name || DependsOn(atom->b, name);
  });
  return depends;
}

class OpReplicator {
 public:
  OpReplicator(const Op& op, const Placement& placement,
               const Schedule& schedule, const Dependence& dependence)
      : op_(op),
        placement_(placement),
        schedule_(schedule),
        dependence_(dependence) {}

  OpSpec SpecFor(const Instance& instance) const {
    OpSpec spec = {op_.opcode(), instance(op_.operands()),
                   op_.attributes().Substitute(instance.substitution)};
    if (op_.Has(kNeedsType)) spec.types = {op_.result().type()};
    if (op_.Has(kElementwise) && op_.Has(kNeedsType))
      spec.types[0].shape = spec.operands[0].shape();
    if (op_.info().FindAttribute("where") != nullptr) AddGuards(instance, spec);
    if (placement_.lane) SpreadOverLanes(spec);
    if (op_.info().FindAttribute("lane") != nullptr) AddLane(spec);
    if (op_.Is(Opcode::kAlloc) && SpaceOf(op_.result()) == "register")
      SpreadArray(spec);
    if (op_.attributes().Has("at") &&
        SpaceOf(op_.operands().back()) == "register")
      SpreadAccess(spec);
    return spec;
  }

 private:
  // A load that ignores a dimension is as safe past its end as within it. So is
  // a store to an array that each iteration has for itself. A gather stays in
  // bounds there, but in a kernel's own array it may find nothing written.
  // A needless guard would make a vector of what Dependence calls uniform.
  void AddGuards(const Instance& instance, OpSpec& spec) const {
    std::vector<Index> where = spec.attributes.GetIndexes("where");
    std::vector<std::string> owners;
    std::vector<std::string> gathers_along;
    if (IsAccess(op_) && !instance.guards.empty()) {
      owners = DimsThatOwn(op_.operands().back());
      if (!IsHostBuffer(op_.operands().back()))
        gathers_along = dependence_.ThroughData(op_);
    }
    for (const Instance::Guard& guard : instance.guards) {
      bool matters = (op_.Has(kHasEffects) ||
                      absl::c_linear_search(gathers_along, guard.name)) &&
                     !absl::c_linear_search(owners, guard.name);
      op_.attributes().ForEachIndex(
          [&](const Index& index) { matters |= DependsOn(index, guard.name); });
      if (matters) where.push_back(guard.condition);
    }
    std::erase_if(where, ProveNonNegative);
    spec.attributes.Set("where", std::move(where));
  }

  // An array that each lane has for itself gets a last dimension of lanes.
  void SpreadOverLanes(OpSpec& spec) const {
    if (op_.Is(Opcode::kAlloc) && IsLocalArray(op_.result())) {
      spec.types[0].shape =
          Shape({spec.types[0].dims()[0], placement_.lanes()});
    } else if (op_.attributes().Has("at") && spec.operands.back().rank() == 2 &&
               IsLocalArray(op_.operands().back())) {
      spec.attributes.Set("at", std::vector{spec.attributes.GetIndexes("at")[0],
                                            *placement_.lane});
    }
  }

  void AddLane(OpSpec& spec) const {
    if (!placement_.lane) return;
    const bool is_store = op_.Is(Opcode::kStore);
    if (!is_store &&
        !AnyIndexUses(spec.attributes, placement_.lane->AsAtom()->name))
      return;
    spec.attributes.Set("lane", *placement_.lane);
    for (Type& type : spec.types) type.shape = Shape({placement_.lanes()});
    if (schedule_.prefetch_bytes > 0 && op_.Is(Opcode::kLoad) &&
        IsHostBuffer(op_.operand(0)) && !UsesRuntimeValue(op_)) {
      spec.attributes.Set("prefetch", schedule_.prefetch_bytes /
                                          ByteWidth(op_.result().element()));
    }
    if (is_store && IsHostBuffer(op_.operand(1))) {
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
  const Dependence& dependence_;
};

Value LaneArray(ElementType element, const Placement& placement, Builder& b) {
  return b.Alloc(Type::Ranked(element, {placement.lanes()}),
                 {{"uninitialized", true}});
}

Attributes AllLanes(const Placement& placement) {
  return {{"lane", *placement.lane}, {"at", std::vector{*placement.lane}}};
}

Value Spill(Value vector, const Placement& placement, Builder& b) {
  const Value array = LaneArray(vector.element(), placement, b);
  b.Create({Opcode::kStore, {vector, array}, AllLanes(placement)});
  return array;
}

void Bind(const Op& op, absl::Span<Instance> instances,
          const Placement& placement, Builder& b) {
  const std::string& name = op.attributes().GetIndex("variable").AsAtom()->name;
  absl::flat_hash_map<Value, Index> names;
  for (Instance& instance : instances) {
    const Value value = instance(op.operand(0));
    if (!value.type().is_scalar()) {
      instance.lane_values[name] = Spill(value, placement, b);
      continue;
    }
    if (!names.contains(value)) names[value] = b.ToIndex(value);
    instance.substitution[name] = names[value];
  }
}

// A gather or a scatter: the op runs for one lane after another.
Value MakeByLanes(OpSpec spec, const Instance& instance,
                  const Placement& placement, Builder& b) {
  const bool is_store = spec.opcode == Opcode::kStore;
  Value array;
  if (is_store && !spec.operands[0].type().is_scalar())
    array = Spill(spec.operands[0], placement, b);
  if (spec.opcode == Opcode::kLoad)
    array = LaneArray(spec.operands[0].element(), placement, b);
  if (spec.opcode == Opcode::kIndexValue)
    array = LaneArray(spec.types[0].element, placement, b);
  LoopDim lane = b.Dim(Iterator::kReduction, "l", 0, placement.lanes());
  lane.tag = LoopTag::kUnroll;
  b.Loop({{lane}}, [&](auto) {
    Substitution substitution = {
        {placement.lane->AsAtom()->name, lane.variable}};
    for (const auto& [name, values] : instance.lane_values) {
      if (AnyIndexUses(spec.attributes, name))
        substitution[name] = b.ToIndex(b.Load(values, {lane.variable}));
    }
    spec.attributes.Erase("lane");
    spec.attributes.Erase("streaming");
    for (Type& type : spec.types) type.shape = Shape();
    spec.attributes = spec.attributes.Substitute(substitution);
    if (is_store && array) spec.operands[0] = b.Load(array, {lane.variable});
    const Value result = b.Make(std::move(spec));
    if (result) b.Store(result, array, {lane.variable});
    return std::vector<Value>();
  });
  return array && !is_store
             ? b.Make({Opcode::kLoad, {array}, AllLanes(placement)})
             : Value();
}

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

Value Widen(Value value, int lanes) {
  return lanes == 1 ? value : BroadcastTo(value, Shape({lanes}));
}

// A guard is a scalar, perhaps less the lane. Clamped, it fits 32 bits.
Value Holds(const Instance::Guard& guard, const Placement& placement,
            Builder& b) {
  const std::string lane = placement.lane ? placement.lane->AsAtom()->name : "";
  const Index first_lane = guard.condition.Substitute({{lane, 0}});
  const Value last_live = b.IndexValue(
      Max(Min(first_lane, placement.lanes()), -1), ElementType::kI32);
  if (!guard.condition.Uses(lane)) return Ge(last_live, 0);
  return Le(b.Make({Opcode::kIndexValue,
                    {},
                    {{"lane", *placement.lane}, {"value", *placement.lane}},
                    {last_live.type().WithShape(Shape({placement.lanes()}))}}),
            last_live);
}

void Replicate(const Op& op, absl::Span<Instance> instances,
               const Placement& placement, const Schedule& schedule,
               const Dependence& dependence, Builder& builder) {
  struct Made {
    std::vector<Value> operands;
    Attributes attributes;
    Value result;
  };
  std::vector<Made> made;
  builder.set_location(op.location());
  if (op.Is(Opcode::kBindIndex)) return Bind(op, instances, placement, builder);
  const OpReplicator replicator(op, placement, schedule, dependence);
  for (Instance& instance : instances) {
    OpSpec spec = replicator.SpecFor(instance);
    const bool differs_by_lane =
        std::any_of(instance.lane_values.begin(), instance.lane_values.end(),
                    [&](const auto& entry) {
                      return AnyIndexUses(spec.attributes, entry.first);
                    });
    if (differs_by_lane) {
      Value result = op.Is(Opcode::kLoad) && schedule.gathers
                         ? LoadWithOffsets(spec, *placement.lane,
                                           instance.lane_values, builder)
                         : Value();
      if (!result)
        result = MakeByLanes(std::move(spec), instance, placement, builder);
      if (op.num_results() > 0) instance.values[op.result()] = result;
    } else if (op.Is(Opcode::kStore) && placement.is_group_wide) {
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

}  // namespace graft
