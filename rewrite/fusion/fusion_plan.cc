// Walks from the outputs back to the inputs. By the time it reaches an op,
// every kernel has said which of the op's elements it needs and in which loops,
// so the cost of computing them in place is known.

#include "graft/rewrite/fusion/fusion_plan.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graft/rewrite/fusion/buffer_views.h"
#include "graft/rewrite/fusion/element_graph.h"
#include "graft/rewrite/fusion/value_traits.h"
#include "graft/rewrite/period.h"

namespace graft {

namespace fusion {
namespace {

// These keep code size, compile time and the number of parameters in bounds.
constexpr int kMaxElementsOfOneValue = 32;
constexpr int kMaxElementsInKernel = 1000;
constexpr int kMaxBuffersInKernel = 64;
constexpr int kMaxIndexDepth = 6;
constexpr int kMaxGuards = 24;
// A row may be walked a few times; the schedule then keeps it between loops.
constexpr int kMaxEvaluations = 3;
constexpr int kMaxStagesInKernel = 4;

constexpr absl::string_view kItIsCostly = "it is costly";
constexpr int kNever = std::numeric_limits<int>::max();

std::vector<Index> WithoutOnes(std::vector<Index> dims) {
  std::erase(dims, Index(1));
  return dims;
}

bool IsSmall(const Index& extent) {
  return extent.is_constant() && extent.constant() <= kMaxUnrolledExtent;
}

bool IsInMemory(Value value) {
  const Op* source = BeforeReshapes(value).op();
  return source == nullptr || !IsFusible(*source);
}

// Such as the terms of a small matrix product, which are many more than its
// factors.
bool IsOnlyReduced(Value value) {
  return value.HasOneUse() && value.op()->Has(kElementwise) &&
         value.Users()[0]->Is(Opcode::kReduce);
}

bool IsFull(const Kernel& kernel) {
  return kernel.elements.size() > kMaxElementsInKernel ||
         kernel.buffers.size() > kMaxBuffersInKernel;
}

// Data movement makes no code, but lowering a chain of it takes stack.
bool IsDeep(const Element* element) {
  return element->depth > kMaxElementsInKernel;
}

bool HasTangledIndices(const Element* element) {
  int depth = 0;
  for (const Index& index : element->at) {
    for (const Term& term : index.terms()) {
      for (const AtomPtr& atom : term.factors)
        depth = std::max(depth, atom->depth);
    }
  }
  return depth > kMaxIndexDepth || element->guards.size() > kMaxGuards;
}

// The period of the element's indices along the last dimension of the scope.
int PeriodAlong(const Scope& scope, const Element& element) {
  if (scope.variables.empty()) return 1;
  Substitution flattened;
  for (const Scope* level = &scope; scope.is_flat && level != nullptr;
       level = scope.members.empty() ? level->parent : nullptr) {
    for (const Index& variable : level->variables)
      flattened[variable.AsAtom()->name] = 0;
  }
  // Unbounded, as the one dimension that stands for all is longer.
  const std::string& last = scope.variables.back().AsAtom()->name;
  flattened[last] = Index::Runtime(last);
  int period = 1;
  for (const Index& index : element.at)
    period = std::max(period, PeriodOf(index.Substitute(flattened), last));
  return period;
}

// Lanes go along the innermost loop, or across a reduction down columns.
int LanePeriod(const Element& element) {
  const Scope& scope = *element.scope;
  return std::max(
      PeriodAlong(scope, element),
      scope.members.empty() ? 1 : PeriodAlong(*scope.parent, element));
}

using Reasons = absl::flat_hash_map<Value, std::string>;

class Planner {
 public:
  // It stores the values in `kept`, for the reasons given.
  Planner(Block& body, Reasons kept)
      : body_(body), kept_(std::move(kept)), graph_(body.function(), plan_) {}

  // A value is decided before its operands, and so counts their cost even if
  // they then get buffers. If that misled Run, these are the sound decisions.
  std::optional<Reasons> SoundDecisions() const {
    if (costly_.size() < 2) return std::nullopt;
    const auto traits = TraitsGiven(costly_);
    Reasons sound;
    for (const auto& [value, reason] : costly_) {
      if (traits.at(value).weight >= kHeavy) sound.emplace(value, reason);
    }
    if (sound.size() == costly_.size()) return std::nullopt;
    return sound;
  }

  Plan Run() {
    traits_ = TraitsGiven(kept_);
    for (Op* op = body_.back(); op != nullptr; op = op->previous()) {
      if (op->Has(kTerminator)) {
        for (const Value output : op->operands())
          NeedInMemory(output, kNever, "it is an output");
      } else if (op->Is(Opcode::kToBuffer)) {
        NeedInMemory(op->operand(0), traits_[op->result()].position,
                     "a loop or library call reads it");
      } else if (op->Is(Opcode::kCopy)) {
        NeedInMemory(op->result(), traits_[op->result()].position + 1,
                     "it is written in place, or returned");
        Decide(*op);
      } else if (IsFusible(*op)) {
        Decide(*op);
      }
    }
    return std::move(plan_);
  }

 private:
  struct Need {
    int deadline = kNever;  // It must be stored before this position.
    std::string reason;
  };

  absl::flat_hash_map<Value, ValueTraits> TraitsGiven(
      const Reasons& kept) const {
    absl::flat_hash_set<Value> stored;
    for (const auto& [value, reason] : kept) stored.insert(value);
    for (const Op& op : body_) {
      if (op.Is(Opcode::kToBuffer) || op.Has(kTerminator))
        stored.insert(op.operands().begin(), op.operands().end());
    }
    return FindValueTraits(body_, stored);
  }

  void NeedInMemory(Value value, int deadline, const std::string& reason) {
    Need& need = needs_[value];
    need.deadline = std::min(need.deadline, deadline);
    if (need.reason.empty()) need.reason = reason;
  }

  void Decide(Op& op) {
    const std::vector<Element*> demands = graph_.DemandsOn(op);
    Need need;
    for (const Value result : op.results()) {
      const auto found = needs_.find(result);
      if (found != needs_.end())
        need = {std::min(need.deadline, found->second.deadline),
                found->second.reason};
    }
    if (need.reason.empty() && demands.empty()) return;
    if (need.reason.empty()) {
      const auto kept = kept_.find(op.result());
      need.reason =
          kept != kept_.end() ? kept->second : ReasonToStore(op, demands);
      if (absl::StartsWith(need.reason, kItIsCostly))
        costly_[op.result()] = need.reason;
    }

    if (op.Is(Opcode::kReshape) &&
        (!need.reason.empty() || IsInMemory(op.result()))) {
      // Its buffer is a view of the operand's.
      for (const Element* demand : demands) {
        need.deadline = std::min(need.deadline, demand->kernel->position);
        demand->kernel->buffers.insert(op.result());
      }
      return NeedInMemory(op.operand(0), need.deadline, need.reason);
    }
    const Kernel* home =
        need.reason.empty() ? nullptr : &Store(op, demands, need);
    const int stage = traits_[op.result()].stage;
    for (Element* element : std::vector(graph_.DemandsOn(op))) {
      if (home == nullptr || element->kernel == home) {
        graph_.Expand(*element, stage);
        if (Scope* loop = element->loop) {
          loop->is_flat = (loop->is_flat || loop->members.size() == 1) &&
                          traits_[op.operand(0)].is_flat;
        }
      } else {
        element->kernel->buffers.insert(op.result());
      }
    }
  }

  // Empty if the demands are best computed where they are.
  std::string ReasonToStore(const Op& op, absl::Span<Element* const> demands) {
    const Value value = op.result();
    if (op.Is(Opcode::kReshape) &&
        !(value.shape().is_ranked() && op.operand(0).shape().is_ranked())) {
      return "its rank is not known";
    }
    const ValueTraits& traits = traits_[value];
    const bool is_free = op.num_operands() == 0 ||
                         (op.Has(kMovesData) && op.num_operands() == 1);
    if (op.num_operands() > 0 && !IsInMemory(value) &&
        std::any_of(demands.begin(), demands.end(), HasTangledIndices)) {
      return "the indices at which it is read have grown too complex";
    }
    if (op.num_operands() > 0 &&
        std::any_of(demands.begin(), demands.end(), IsDeep))
      return "the kernel that reads it is full";
    if (is_free && traits.weight < kHeavy) return "";
    if (demands.size() > kMaxElementsOfOneValue && !IsOnlyReduced(value))
      return "it is read at too many different indices";

    Index evaluations;
    int period = 1;
    for (const Element* demand : demands) {
      if (IsFull(*demand->kernel)) return "the kernel that reads it is full";
      if (traits.weight < kHeavy) continue;
      if (demand->kernel != demands[0]->kernel)
        return absl::StrCat(kItIsCostly, ", and several kernels read it");
      period = std::max(period, LanePeriod(*demand));
      if (op.Is(Opcode::kConcatenate) && IsSmall(value.dims().back()) &&
          !demand->at.back().is_constant() && period == 1) {
        return "each element would compute all of its costly parts";
      }
      evaluations = evaluations + demand->scope->iterations;
    }
    const bool is_loop = op.Is(Opcode::kReduce) && !UnrolledExtent(op);
    if (!ProveAtMost(evaluations, value.shape().NumElements() * period *
                                      (is_loop ? 1 : kMaxEvaluations))) {
      return absl::StrCat(kItIsCostly, ", and each element is read many times");
    }
    if (is_loop && demands[0]->scope->reductions.size() >= kMaxStagesInKernel) {
      return "the kernel that reads it has too many loops";
    }
    return "";
  }

  Kernel& Store(Op& op, absl::Span<Element* const> demands, const Need& need) {
    const ValueTraits& traits = traits_[op.result()];
    const std::vector<Index> extents = WithoutOnes(op.result().dims());
    Kernel* kernel = KernelToJoin(op, demands, need.deadline);
    if (kernel == nullptr) {
      kernel = &NewKernel(op, extents);
      kernel_of_family_[traits.family] = kernel;
    }
    const size_t looped = std::min(extents.size(), kernel->domain.size() - 1);
    kernel->domain[looped]->ends_loop = true;
    for (const std::vector<Index>& at :
         StoreIndices(*kernel, op.result().dims())) {
      for (const Value result : op.results())
        kernel->stores.push_back(graph_.Demand(*kernel, result, at));
    }
    for (const Value result : op.results()) {
      kernel->buffers.insert(result);
      plan_.reasons[result] = need.reason;
    }
    return *kernel;
  }

  // The first kernel to read the value, or else one that reads its inputs.
  Kernel* KernelToJoin(const Op& op, absl::Span<Element* const> demands,
                       int deadline) {
    Kernel* first_reader = nullptr;
    for (const Element* demand : demands) {
      if (first_reader == nullptr ||
          demand->kernel->position < first_reader->position)
        first_reader = demand->kernel;
    }
    const std::vector<Index> extents = WithoutOnes(op.result().dims());
    const auto fits = [&](const Kernel* kernel) {
      return kernel != nullptr && kernel->position < deadline &&
             !IsFull(*kernel) && kernel->extents.size() >= extents.size() &&
             std::equal(extents.begin(), extents.end(),
                        kernel->extents.begin());
    };
    if (fits(first_reader)) {
      const std::vector<std::vector<Index>> stored =
          StoreIndices(*first_reader, op.result().dims());
      const bool reads_what_it_stores = std::all_of(
          demands.begin(), demands.end(), [&](const Element* demand) {
            return demand->kernel != first_reader ||
                   std::find(stored.begin(), stored.end(), demand->at) !=
                       stored.end();
          });
      const size_t looped =
          std::min(extents.size(), first_reader->domain.size() - 1);
      // A new level would cut a plain kernel's domain short.
      const Scope& level = *first_reader->domain[looped];
      const ValueTraits& traits = traits_[op.result()];
      const bool brings_reduction = traits.stage > 0 && traits.weight >= kHeavy;
      if (reads_what_it_stores && (level.ends_loop || brings_reduction) &&
          level.reductions.size() < kMaxStagesInKernel) {
        return first_reader;
      }
    }
    Kernel* sibling = kernel_of_family_[traits_[op.result()].family];
    const bool is_in_time =
        fits(sibling) &&
        (first_reader == nullptr || sibling->position < first_reader->position);
    return is_in_time && sibling->extents == extents ? sibling : nullptr;
  }

  Kernel& NewKernel(Op& op, const std::vector<Index>& extents) {
    const ValueTraits& traits = traits_[op.result()];
    Kernel& kernel =
        plan_.kernels.emplace_back(Kernel{&op, traits.position, extents});
    // Unrolled, a narrow last axis shares what it computes, and leaves a wide
    // axis for the lanes. A flat kernel is better off as one long loop.
    size_t looped = extents.size();
    for (Index unrolled = 1; looped > 0 && !traits.is_flat &&
                             IsSmall(unrolled * extents[looped - 1]);) {
      if (extents[looped - 1] == 0) break;
      unrolled = unrolled * extents[--looped];
    }
    kernel.domain = {graph_.NewScope(nullptr, {}, "")};
    for (size_t d = 0; d < looped; ++d) {
      kernel.domain.push_back(
          graph_.NewScope(kernel.domain.back(), {extents[d]}, "i"));
      kernel.domain.back()->is_flat = traits.is_flat;
    }
    return kernel;
  }

  // The indices at which one iteration of the kernel stores a value of `dims`.
  static std::vector<std::vector<Index>> StoreIndices(
      const Kernel& kernel, absl::Span<const Index> dims) {
    std::vector<std::vector<Index>> all = {{}};
    size_t level = 0;
    for (const Index& dim : dims) {
      std::vector<Index> choices;
      if (dim != 1 && ++level < kernel.domain.size()) {
        choices = kernel.domain[level]->variables;
      } else {
        for (int64_t i = 0; i < dim.constant(); ++i) choices.emplace_back(i);
      }
      std::vector<std::vector<Index>> longer;
      for (const std::vector<Index>& prefix : all) {
        for (const Index& choice : choices)
          longer.emplace_back(prefix).push_back(choice);
      }
      all = std::move(longer);
    }
    return all;
  }

  Block& body_;
  const Reasons kept_;
  Reasons costly_;  // The values that are stored for their cost.
  Plan plan_;
  ElementGraph graph_;
  absl::flat_hash_map<Value, ValueTraits> traits_;
  absl::flat_hash_map<Value, Need> needs_;
  absl::flat_hash_map<int, Kernel*> kernel_of_family_;
};

}  // namespace

bool IsFusible(const Op& op) {
  if (op.Is(Opcode::kConstant))
    return op.attributes().GetTensor("value").size() == 1;
  return op.Has(kElementwise | kMovesData) || op.Is(Opcode::kReduce) ||
         op.Is(Opcode::kIota) || op.Is(Opcode::kIndexValue);
}

Plan PlanFusion(Block& body) {
  Planner first(body, {});
  Plan plan = first.Run();
  std::optional<Reasons> sound = first.SoundDecisions();
  if (!sound) return plan;
  return Planner(body, *std::move(sound)).Run();
}

}  // namespace fusion

}  // namespace graft
