#include "graft/rewrite/lowerings/inline.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/inference.h"
#include "graft/ir/inference/context.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"

namespace graft {
namespace {

const Function& Callee(const Op& call) {
  return *call.block()->function().module().FindFunction(
      call.attributes().GetString("callee"));
}

// Refuses recursion, and programs past the limits, before anything is copied.
class CallGraph {
 public:
  struct Extent {
    int64_t ops = 0;
    int depth = 0;
  };

  absl::StatusOr<Extent> Measure(const Function& function) {
    if (const auto known = extents_.find(&function); known != extents_.end()) {
      return known->second;
    }
    Extent extent;
    std::vector<const Op*> calls;
    function.body().Walk([&](Op& op) {
      ++extent.ops;
      if (op.Is(Opcode::kCall)) calls.push_back(&op);
    });
    active_.insert(&function);
    for (const Op* call : calls) GRAFT_RETURN_IF_ERROR(Add(*call, extent));
    active_.erase(&function);
    return extents_[&function] = extent;
  }

 private:
  absl::Status Add(const Op& call, Extent& caller) {
    const auto refuse = [&](const auto&... why) {
      return call.location().Annotate(
          Invalid("the call of '", Callee(call).name(), "' ", why...));
    };
    if (active_.contains(&Callee(call))) {
      return refuse("is recursive; write the recursion as a loop");
    }
    Extent callee = {.depth = kMaxNesting};
    if (std::ssize(active_) <= kMaxNesting) {
      GRAFT_ASSIGN_OR_RETURN(callee, Measure(Callee(call)));
    }
    caller.ops += callee.ops;
    caller.depth = std::max(caller.depth, callee.depth + 1);
    if (caller.depth > kMaxNesting) {
      return refuse("nests calls more than ", kMaxNesting, " deep");
    }
    if (caller.ops > kMaxOpsAfterInlining) {
      return refuse("makes the program larger than ", kMaxOpsAfterInlining,
                    " ops");
    }
    return absl::OkStatus();
  }

  absl::flat_hash_set<const Function*> active_;
  absl::flat_hash_map<const Function*, Extent> extents_;
};

// Restates a callee's requirement in the caller's sizes, which may prove it.
absl::Status CarryOver(const Requirement& fact, const CallBinding& bind,
                       Function& caller) {
  const auto require = [&](Requirement restated) {
    restated.message = fact.message;
    restated.location = fact.location;
    caller.Require(std::move(restated));
  };
  const Attributes none;
  const OpParts call = {Opcode::kCall, {}, none, {}, {}, caller.module()};
  infer::Context facts(call, require);
  const Index a = fact.a.Substitute(bind.symbols);
  const Index b = fact.b.Substitute(bind.symbols);
  switch (fact.kind) {
    case Requirement::kEqual:
      facts.Equal(a, b, fact.message);
      break;
    case Requirement::kAtMost:
      facts.AtMost(a, b, fact.message);
      break;
    case Requirement::kSameShape:
      facts.SameShape(bind(fact.first), bind(fact.second), fact.message);
      break;
  }
  return fact.location.Annotate(facts.status());
}

// A cloner substitutes sizes, and can't give an unranked shape a rank.
bool CloneUnranked(const Op& op, const CallBinding& bind, Cloner& cloner) {
  if (!op.Has(kNeedsType) || op.Has(kElementwise) ||
      op.result().shape().is_ranked()) {
    return false;
  }
  const Type& type = op.result().type();
  cloner.Map(op.result(),
             cloner.builder().Make({op.opcode(),
                                    cloner(op.operands()),
                                    op.attributes(),
                                    {type.WithShape(bind(type.shape))}}));
  return true;
}

// The driver then visits the copy, and inlines the calls in it.
Replacement InlineCall(const Match& m, Builder& b) {
  const Op& call = m.root();
  const Function& callee = Callee(call);
  const CallBinding bind(callee, call.operands());
  for (const Requirement& fact : callee.requirements()) {
    GRAFT_RETURN_IF_ERROR(CarryOver(fact, bind, b.function()));
  }
  // The two sides of a call may spell equal sizes differently.
  std::vector<Value> arguments = call.operands();
  for (const Value input : callee.inputs()) {
    Value& argument = arguments[input.position()];
    argument = Reshape(argument, bind(input.shape()));
  }
  Cloner cloner(b, bind.symbols);
  cloner.set_renames_variables(true);
  cloner.set_hook([&](Op& op) { return CloneUnranked(op, bind, cloner); });
  std::vector<Value> results = cloner.Inline(callee.body(), arguments);
  b.set_location(call.location());
  for (const Value wanted : call.results()) {
    Value& result = results[wanted.position()];
    result = Reshape(result, wanted.shape());
    const bool is_copy = callee.outputs()[wanted.position()].op() != nullptr;
    if (is_copy && result.op() && !wanted.name().empty()) {
      result.set_name(wanted.name());
    }
  }
  GRAFT_RETURN_IF_ERROR(b.status());
  return results;
}

}  // namespace

absl::Status CheckCalls(const Module& module) {
  return CallGraph().Measure(module.main()).status();
}

absl::Status Inline(Module& module, const Target& /*target*/) {
  Function& main = module.main();
  GRAFT_RETURN_IF_ERROR(CheckCalls(module));
  RewriteOptions options = RewriteOptions::Lowering(nullptr);
  options.fuel = kMaxOpsAfterInlining;
  GRAFT_RETURN_IF_ERROR(ApplyRules(
      main.body(), {Rule("inline-call", Opcode::kCall, InlineCall)}, options));
  for (size_t i = module.functions().size(); i-- > 0;) {
    const Function& function = *module.functions()[i];
    if (&function != &main) module.EraseFunction(function);
  }
  return absl::OkStatus();
}

}  // namespace graft
