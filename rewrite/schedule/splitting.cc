#include "graft/rewrite/schedule/splitting.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/merging/trips.h"
#include "graft/rewrite/schedule/dependence.h"
#include "graft/rewrite/schedule/monoid.h"
#include "graft/rewrite/schedule/replicator.h"
#include "graft/rewrite/schedule/shared_control.h"

namespace graft {
namespace {

// A float sum starts afresh after this many steps, to keep its error small.
constexpr int64_t kSumBlock = 2048;

using Values = std::vector<Value>;
// The accumulators of each instance.
using State = std::vector<Values>;

// A loop that is being emitted.
struct Nest {
  const Op& op;
  std::vector<LoopDim> dims;
  std::vector<Split> splits;
  // For the domain, each dimension's block.
  std::vector<Index> blocks = {};
  std::optional<Index> thread = {};
};

// One dimension's part of the way down to the body.
struct Step {
  const Nest& nest;
  size_t d;
  Index first;  // In units of threads * lanes.
  int copies;
  bool is_guarded;
};

class Splitter {
 public:
  Splitter(const Op& kernel, const Schedule& schedule, Builder& b)
      : schedule_(schedule), dependence_(kernel), b_(b) {}

  void EmitDomain(const Op& kernel) {
    Nest nest = NestOf(kernel);
    std::vector<Index> counts;
    for (size_t d = 0; d < nest.dims.size(); ++d) {
      counts.push_back(
          CeilDiv(CeilDiv(nest.dims[d].upper(), nest.splits[d].step()),
                  nest.splits[d].serial));
    }
    placement_.is_group_wide = GroupSize(schedule_) > 1;
    Instance whole;
    const auto emit = [&](const Index& block) {
      nest.blocks = Delinearize(block, counts);
      AcrossThreads(nest, [&] { EmitDim(nest, 0, {&whole, 1}, State(1)); });
    };
    if (counts.empty()) return emit(0);
    Tagged(LoopTag::kBlock, "block", Product(counts), emit);
  }

 private:
  // The dimension with the lanes goes last, where its steps are consecutive.
  Nest NestOf(const Op& op) const {
    Nest nest = {op, LoopView(op).dims(), {}};
    const auto split_of = [&](const LoopDim& dim) {
      const auto found = schedule_.splits.find(dim.name());
      return found != schedule_.splits.end() ? found->second : Split();
    };
    std::stable_partition(
        nest.dims.begin(), nest.dims.end(),
        [&](const LoopDim& dim) { return split_of(dim).lanes == 1; });
    for (const LoopDim& dim : nest.dims) nest.splits.push_back(split_of(dim));
    return nest;
  }

  void Tagged(LoopTag tag, absl::string_view stem, const Index& count,
              absl::FunctionRef<void(const Index&)> body) {
    LoopDim dim = b_.Dim(Iterator::kParallel, stem, 0, count);
    dim.tag = tag;
    b_.Loop({{dim}}, [&](auto) {
      body(dim.variable);
      return Values();
    });
  }

  // Only a loop with one dimension is shared by groups or threads.
  void AcrossThreads(Nest& nest, absl::FunctionRef<void()> body) {
    const Split split = nest.splits.empty() ? Split() : nest.splits.back();
    if (split.groups * split.threads == 1) return body();
    const Placement outer = placement_;
    placement_.is_group_wide &= split.threads == 1;
    Tagged(split.threads > 1 ? LoopTag::kThread : LoopTag::kGroup,
           split.threads > 1 ? "t" : "group", split.groups * split.threads,
           [&](const Index& thread) {
             nest.thread = thread;
             body();
           });
    placement_ = outer;
  }

  void EmitBlock(const Block& block, absl::Span<Instance> instances) {
    for (const Op& op : block) {
      if (op.Has(kLoop)) {
        EmitLoop(op, instances);
      } else if (op.Has(kControl)) {
        ReplicateControl(
            op, instances, placement_, dependence_, b_,
            [&](const Block& region) { EmitBlock(region, instances); });
      } else if (op.Is(Opcode::kWhen)) {
        OpSpec when = {Opcode::kWhen,
                       {},
                       op.attributes().Substitute(instances[0].substitution)};
        for (int i = 0; i < op.num_regions(); ++i)
          when.regions.push_back(
              RegionOf([&] { EmitBlock(op.region(i), instances); }));
        b_.Create(std::move(when));
      } else if (!op.Has(kTerminator)) {
        Replicate(op, instances, placement_, schedule_, dependence_, b_);
      }
    }
  }

  std::unique_ptr<Block> RegionOf(absl::FunctionRef<void()> body) {
    return b_.Region({}, [&](auto) {
      body();
      return Values();
    });
  }

  void EmitLoop(const Op& op, absl::Span<Instance> instances) {
    b_.set_location(op.location());
    Nest nest = NestOf(op);
    const LoopView loop(op);
    State state;
    for (const Instance& instance : instances) {
      state.push_back(IsSplittable(nest) ? MonoidOf(nest, instance).Identity()
                                         : instance(loop.initial_values()));
    }
    if (nest.splits.back().threads > 1) {
      state = {EmitSharedLoop(nest, instances[0], std::move(state[0]))};
    } else {
      state = EmitCombiningLanes(nest, instances, std::move(state));
    }
    for (size_t i = 0; i < instances.size(); ++i) {
      if (IsSplittable(nest))
        state[i] = MonoidOf(nest, instances[i])
                       .Finish(instances[i](loop.initial_values()), state[i]);
      for (int r = 0; r < op.num_results(); ++r)
        instances[i].values[op.result(r)] = state[i][r];
    }
  }

  Values EmitSharedLoop(Nest& nest, Instance& instance, Values identity) {
    OpSpec reduce = {Opcode::kGroupReduce};
    for (const Value value : identity) {
      reduce.operands.push_back(
          b_.Alloc(Type::Ranked(value.element(), {nest.splits.back().threads}),
                   {{"uninitialized", true}, {"space", "register"}}));
    }
    AcrossThreads(nest, [&] {
      const Values own =
          EmitCombiningLanes(nest, {&instance, 1}, {identity})[0];
      for (size_t i = 0; i < own.size(); ++i)
        b_.Store(own[i], reduce.operands[i], {*nest.thread});
    });
    if (identity.empty()) return {};
    const size_t count = identity.size();
    for (size_t i = 0; i < count; ++i) identity.push_back(identity[i]);
    reduce.regions.push_back(b_.Region(TypesOf(identity), [&](auto pairs) {
      return MonoidOf(nest, instance).CombinePairs(pairs);
    }));
    const Op* total = b_.Create(std::move(reduce));
    return total != nullptr ? total->results() : Values(count);
  }

  // Emits the loop, and folds each accumulator's lanes if the loop brought
  // them.
  State EmitCombiningLanes(const Nest& nest, absl::Span<Instance> instances,
                           State state) {
    const int lanes = nest.splits.back().lanes;
    state = EmitDim(nest, 0, instances, std::move(state));
    if (lanes == 1 || nest.op.num_results() == 0) return state;
    for (size_t i = 0; i < instances.size(); ++i) {
      for (int distance = lanes / 2; distance > 0; distance /= 2) {
        std::vector<int64_t> partners(lanes);
        for (int l = 0; l < lanes; ++l) partners[l] = l ^ distance;
        Values swapped;
        for (Value& value : state[i]) {
          value = Widen(value, lanes);
          swapped.push_back(b_.Make(
              {Opcode::kShuffle, {value, value}, {{"lanes", partners}}}));
        }
        state[i] = MonoidOf(nest, instances[i]).Combine(state[i], swapped);
      }
      for (Value& value : state[i])
        value = b_.Make(
            {Opcode::kExtractLane, {Widen(value, lanes)}, {{"position", 0}}});
    }
    return state;
  }

  State EmitDim(const Nest& nest, size_t d, absl::Span<Instance> instances,
                State state) {
    if (d == nest.dims.size())
      return EmitBody(nest, instances, std::move(state));
    const Split& split = nest.splits[d];
    if (!nest.blocks.empty())
      return EmitSteps(nest, d, nest.blocks[d] * split.serial, split.serial,
                       instances, std::move(state));
    const Index steps = StepsOf(nest, d, instances);
    const bool is_sum =
        IsSplittable(nest) && MonoidOf(nest, instances[0]).IsFloatSum();
    const auto add_afresh = [&](const Index& first, const Index& count,
                                State total) {
      const State sums = EmitSteps(nest, d, first, count, instances,
                                   Identities(nest, instances, 1));
      return Absorb(nest, instances, std::move(total), sums);
    };
    if (is_sum && !ProveAtMost(steps, kSumBlock)) {
      return Repeat(nest, CeilDiv(steps, kSumBlock), std::move(state),
                    [&](const Index& block, State total) {
                      return add_afresh(block * kSumBlock, kSumBlock,
                                        std::move(total));
                    });
    }
    // Short dimensions make a long sum together. Copies start afresh anyway.
    if (is_sum && d > 0 && split.copies == 1 &&
        StepsInARow(nest, d - 1, instances) > kSumBlock)
      return add_afresh(0, steps, std::move(state));
    return EmitSteps(nest, d, 0, steps, instances, std::move(state));
  }

  // Emits up to `count` steps from `first`, stopping at the dimension's end.
  State EmitSteps(const Nest& nest, size_t d, const Index& first,
                  const Index& count, absl::Span<Instance> instances,
                  State state) {
    const Split& split = nest.splits[d];
    const Index extent = ExtentOf(nest, d, instances);
    const Index steps = split.peel ? FloorDiv(extent, split.step())
                                   : CeilDiv(extent, split.step());
    // A block that exists has at least one step to take, if that may be
    // partial.
    const bool takes_one = count == 1 && !split.peel &&
                           (split.is_one_step || !nest.blocks.empty());
    const Index trips = takes_one ? 1 : Min(count, steps - first);
    const bool has_own_accumulators =
        split.copies > 1 && nest.op.num_results() > 0;
    State carried = has_own_accumulators
                        ? Identities(nest, instances, split.copies)
                        : State();
    if (!has_own_accumulators)
      carried =
          split.copies > 1 ? State(instances.size() * split.copies) : state;
    carried = Repeat(nest, trips, std::move(carried),
                     [&](const Index& trip, State accumulators) {
                       return EmitStep({nest, d, (first + trip) * split.copies,
                                        split.copies, !split.peel},
                                       instances, std::move(accumulators));
                     });
    if (has_own_accumulators) {
      state = Absorb(nest, instances, std::move(state), carried);
    } else if (split.copies == 1) {
      state = std::move(carried);
    }
    if (!split.peel || Mod(extent, split.step()) == 0) return state;

    const Index done = steps * split.copies;
    if (extent.is_constant() && split.step() == split.copies &&
        nest.blocks.empty() && nest.op.num_results() == 0) {
      // What is left stays side by side too, so that its accesses can join.
      const int rest = static_cast<int>((extent - done).constant());
      EmitStep({nest, d, done, rest, /*is_guarded=*/false}, instances,
               State(instances.size() * rest));
      return state;
    }
    const Index left =
        Min(CeilDiv(extent, split.lanes), (first + count) * split.copies) -
        done;
    // Only the block that reaches the end finds anything left.
    return Repeat(nest, left, std::move(state),
                  [&](const Index& trip, State accumulators) {
                    return EmitStep({nest, d, done + trip, 1,
                                     Mod(extent, split.lanes) != 0},
                                    instances, std::move(accumulators));
                  });
  }

  // `state` has `copies` entries for each instance.
  State EmitStep(const Step& step, absl::Span<Instance> instances,
                 State state) {
    const LoopDim& dim = step.nest.dims[step.d];
    const Split& split = step.nest.splits[step.d];
    const Index extent = ExtentOf(step.nest, step.d, instances);
    const Placement outer = placement_;
    if (split.lanes > 1) {
      placement_.lane =
          Index::Variable(b_.function().NewName("lane"), 0, split.lanes);
      placement_.lane_dim = dim.name();
    }
    const Index lane = split.lanes > 1 ? *placement_.lane : 0;
    const bool ends_with_a_vector = Mod(extent, split.lanes) == 0;

    std::vector<Instance> copies;
    for (const Instance& instance : instances) {
      for (int c = 0; c < step.copies; ++c) {
        const Index base = ((step.first + c) * (split.groups * split.threads) +
                            step.nest.thread.value_or(0)) *
                           split.lanes;
        Instance& copy = copies.emplace_back(instance.Fork());
        copy.substitution[dim.name()] =
            split.has_runs ? step.first * split.lanes + lane * step.copies + c
                           : base + lane;
        const Index guard = extent - 1 - base - (ends_with_a_vector ? 0 : lane);
        if (step.is_guarded && !ProveNonNegative(guard))
          copy.guards.push_back({dim.name(), guard});
      }
    }
    const auto emit = [&] {
      state = EmitDim(step.nest, step.d + 1, absl::MakeSpan(copies),
                      std::move(state));
    };
    if (copies.size() == 1 &&
        copies[0].guards.size() > instances[0].guards.size() &&
        ends_with_a_vector && step.nest.op.num_results() == 0 &&
        !step.nest.op.Contains(Opcode::kBarrier)) {
      OpSpec when = {
          Opcode::kWhen,
          {},
          {{"where", std::vector{copies[0].guards.back().condition}}}};
      copies[0].guards.pop_back();
      when.regions.push_back(RegionOf(emit));
      b_.Create(std::move(when));
    } else {
      emit();
    }
    placement_ = outer;
    return state;
  }

  State EmitBody(const Nest& nest, absl::Span<Instance> instances,
                 State state) {
    const Block& body = nest.op.region();
    for (size_t i = 0; i < instances.size(); ++i) {
      for (const Value argument : body.arguments())
        instances[i].values[argument] = state[i][argument.position()];
    }
    EmitBlock(body, instances);
    for (size_t i = 0; i < instances.size() && nest.op.num_results() > 0; ++i) {
      Values returned = instances[i](body.returned());
      if (IsSplittable(nest)) {
        const Monoid monoid = MonoidOf(nest, instances[i]);
        returned =
            monoid.Combine(state[i], Masked(nest, instances[i], monoid,
                                            monoid.Lift(std::move(returned))));
      }
      state[i] = std::move(returned);
    }
    return state;
  }

  // An iteration past the end contributes the identity.
  Values Masked(const Nest& nest, const Instance& instance,
                const Monoid& monoid, Values contributions) {
    for (const Instance::Guard& guard : instance.guards) {
      const auto is_guarded = [&](const LoopDim& dim) {
        return dim.name() == guard.name;
      };
      if (std::none_of(nest.dims.begin(), nest.dims.end(), is_guarded))
        continue;
      const Value is_live = Holds(guard, placement_, b_);
      const Values identity = monoid.Identity();
      for (size_t i = 0; i < identity.size(); ++i)
        contributions[i] = Select(is_live, contributions[i], identity[i]);
    }
    return contributions;
  }

  // A serial loop that carries the state, or just the body if it runs once.
  State Repeat(const Nest& nest, const Index& trips, State state,
               absl::FunctionRef<State(const Index&, State)> body) {
    if (ProveAtMost(trips, 0)) return state;
    if (trips == 1) return body(0, std::move(state));
    const int lanes = std::max(placement_.lanes(), nest.splits.back().lanes);
    const auto join = [&](const State& parts) {
      Values all;
      for (const Values& part : parts) {
        for (int i = 0; i < std::ssize(part); ++i) {
          const bool is_uniform =
              !IsSplittable(nest) &&
              !dependence_.Varies(nest.op.result(i), placement_.lane_dim);
          all.push_back(Widen(part[i], is_uniform ? 1 : lanes));
        }
      }
      return all;
    };
    const auto divide = [&](absl::Span<const Value> all) {
      State parts = state;
      const Value* next = all.begin();
      for (Values& part : parts) {
        for (Value& value : part) value = *next++;
      }
      return parts;
    };
    // The name tells the printer that the loop can be cancelled.
    const bool counts_trips =
        std::any_of(nest.dims.begin(), nest.dims.end(), merging::CountsTrips);
    const LoopDim trip =
        b_.Dim(Iterator::kReduction, counts_trips ? merging::kTripName : "s", 0,
               trips);
    return divide(b_.Loop({.dims = {trip}, .initial_values = join(state)},
                          [&](auto carried) {
                            return join(body(trip.variable, divide(carried)));
                          }));
  }

  State Identities(const Nest& nest, absl::Span<const Instance> instances,
                   int copies) {
    return State(instances.size() * copies,
                 MonoidOf(nest, instances[0]).Identity());
  }

  // Combines into each instance's total its run of entries in `parts`.
  State Absorb(const Nest& nest, absl::Span<const Instance> instances,
               State total, State parts) {
    const size_t run = parts.size() / total.size();
    for (size_t i = 0; i < total.size(); ++i) {
      const Monoid monoid = MonoidOf(nest, instances[i]);
      Values* own = &parts[i * run];
      for (size_t gap = 1; gap < run; gap *= 2) {
        for (size_t c = 0; c + gap < run; c += 2 * gap)
          own[c] = monoid.Combine(own[c], own[c + gap]);
      }
      total[i] = monoid.Combine(total[i], own[0]);
    }
    return total;
  }

  static Index ExtentOf(const Nest& nest, size_t d,
                        absl::Span<const Instance> instances) {
    return nest.dims[d].upper().Substitute(instances[0].substitution);
  }

  static Index StepsOf(const Nest& nest, size_t d,
                       absl::Span<const Instance> instances) {
    const Split& split = nest.splits[d];
    return split.is_one_step
               ? 1
               : CeilDiv(ExtentOf(nest, d, instances), split.step());
  }

  // At most those of one block of dimension `d` and of all the later ones.
  static double StepsInARow(const Nest& nest, size_t d,
                            absl::Span<const Instance> instances) {
    double steps = 1;
    for (; d < nest.dims.size(); ++d) {
      const auto most = ConstantUpperBound(StepsOf(nest, d, instances));
      steps *=
          static_cast<double>(std::min(most.value_or(kSumBlock), kSumBlock));
    }
    return steps;
  }

  static bool IsSplittable(const Nest& nest) {
    return LoopView(nest.op).combiner() != nullptr;
  }

  Monoid MonoidOf(const Nest& nest, const Instance& instance) {
    return {*LoopView(nest.op).combiner(), b_,
            [&instance](Value value) { return instance(value); }};
  }

  const Schedule& schedule_;
  const Dependence dependence_;
  Builder& b_;
  Placement placement_;
};

}  // namespace

Op* SplitLoops(const Op& kernel, const Schedule& schedule, const Index& work,
               Builder& builder) {
  int groups = 1;
  for (const auto& [name, split] : schedule.splits) groups *= split.groups;
  OpSpec spec = {Opcode::kKernel,
                 {},
                 {{"work", work},
                  {"narrow_indices", schedule.narrow_indices},
                  {"schedule", schedule.ToString()}}};
  if (groups > 1) spec.attributes.Set("groups", groups);
  if (GroupSize(schedule) > 1)
    spec.attributes.Set("group_size", GroupSize(schedule));
  spec.regions.push_back(builder.Region({}, [&](auto) {
    Splitter(kernel, schedule, builder).EmitDomain(kernel);
    return Values();
  }));
  builder.set_location(kernel.location());
  return builder.Create(std::move(spec));
}

}  // namespace graft
