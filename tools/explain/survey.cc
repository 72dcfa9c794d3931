#include "tools/explain/survey.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "graft/backends/plan.h"
#include "graft/backends/printer/kernel_printer.h"
#include "graft/ir/formats/common/attribute_printer.h"
#include "graft/ir/loop.h"
#include "graft/ir/status.h"
#include "tools/explain/work.h"

namespace graft::explain {
namespace {

using Buffer = Survey::Buffer;
using HostStep = Survey::Step;

bool IsLaunch(const Op& op) {
  return op.Is(Opcode::kKernel) || op.Has(kLibraryCall);
}

// As in "C <= 16384", for -C + 16384.
std::string Inequality(const Index& at_least_zero) {
  Index greater = std::max<int64_t>(at_least_zero.constant(), 0);
  for (const Term& term : at_least_zero.terms()) {
    if (term.coefficient > 0) greater = greater + Index::Of(term);
  }
  const Index lesser = greater - at_least_zero;
  return lesser.is_constant()
             ? absl::StrCat(greater.ToString(), " >= ", lesser.ToString())
             : absl::StrCat(lesser.ToString(), " <= ", greater.ToString());
}

class Surveyor {
 public:
  Surveyor(const SourceGraph& graph, const Bindings& symbols)
      : graph_(graph), symbols_(symbols) {}

  Survey Run(const Function& function) && {
    for (const Value input : function.inputs()) BufferOf(input);
    for (size_t i = 0; i < function.outputs().size(); ++i) {
      const Op* contents = function.outputs()[i].DefinedBy(Opcode::kToTensor);
      if (contents == nullptr) continue;
      Buffer& buffer = survey_.buffers[BufferOf(contents->operand(0))];
      buffer.kind = "output";
      buffer.name = function.output_names()[i];
      buffer.type = function.outputs()[i].type().ToString();
      buffer.reason = "it is an output";
    }
    AddBlock(function.body(), {});
    // The copies into and out of the host's loops have their locations.
    for (HostStep& step : survey_.steps) {
      std::erase_if(step.nodes,
                    [&](int node) { return host_nodes_.contains(node); });
    }
    return std::move(survey_);
  }

 private:
  // `place` says where the block's steps stand, and when they run.
  void AddBlock(const Block& block, const HostStep& place) {
    for (Op& op : block) {
      if (op.Is(Opcode::kWhen)) {
        AddVariants(op, place);
      } else if (IsLaunch(op)) {
        AddLaunch(op, NewStep(op, place));
      } else if (op.Has(kControl) || op.Is(Opcode::kSwap)) {
        AddControl(op, NewStep(op, place));
      }
    }
  }

  HostStep NewStep(const Op& op, HostStep step) const {
    step.name = std::string(op.info().name);
    step.attributes =
        absl::StrJoin(formats::PrintAttributes(op, op.info().attributes,
                                               formats::Syntax::kText),
                      ", ");
    step.location = op.location();
    step.node = graph_.NodeOf(op);
    return step;
  }

  void AddVariants(const Op& when, HostStep place) {
    if (place.family < 0) place.family = static_cast<int>(survey_.steps.size());
    const std::vector<Index>& where = when.attributes().GetIndexes("where");
    const bool holds = AllHold(where, symbols_);
    HostStep first = place;
    first.is_chosen &= holds;
    if (first.condition == "otherwise") first.condition = "otherwise, if ";
    for (const Index& condition : where) {
      const bool is_first =
          first.condition.empty() || first.condition.back() == ' ';
      absl::StrAppend(&first.condition, first.condition.empty() ? "if " : "",
                      is_first ? "" : " and ", Inequality(condition));
    }
    AddBlock(when.region(0), first);
    place.is_chosen &= !holds;
    place.condition = "otherwise";
    if (when.num_regions() > 1) AddBlock(when.region(1), place);
  }

  void AddLaunch(Op& op, HostStep step) {
    step.kind = op.Is(Opcode::kKernel) ? "kernel" : "library";
    if (op.Is(Opcode::kKernel)) {
      step.attributes = op.attributes().GetString("schedule");
    }
    step.nodes = graph_.NodesIn(op);
    Work work = CountWork(op, symbols_);
    step.operations = std::move(work.operations);
    step.depends_on_data = work.depends_on_data;
    for (const Traffic& traffic : work.traffic) {
      step.uses.push_back({BufferOf(traffic.root), traffic.is_read,
                           traffic.is_written, traffic.read + traffic.written});
    }
    op.Walk([&](Op& inner) {
      if (!inner.Is(Opcode::kAlloc)) return;
      const std::string& space = inner.attributes().GetString("space");
      step.arrays.push_back(Describe(inner.result(),
                                     space.empty() ? "private" : space,
                                     inner.attributes().GetString("reason")));
    });
    survey_.steps.push_back(std::move(step));
  }

  void AddControl(const Op& op, HostStep step) {
    step.kind = op.Is(Opcode::kSwap) ? "swap" : "control";
    // A sort, say, may become a loop too, but its kernels do its own work.
    if (op.Has(kControl) && step.node >= 0 &&
        graph_.nodes()[step.node].held > 0) {
      host_nodes_.insert(step.node);
    }
    for (const Value operand : op.operands()) {
      step.uses.push_back({.buffer = BufferOf(operand), .is_read = true});
    }
    HostStep inside = {.parent = static_cast<int>(survey_.steps.size()),
                       .is_chosen = step.is_chosen};
    survey_.steps.push_back(std::move(step));
    for (; inside.region < op.num_regions(); ++inside.region) {
      AddBlock(op.region(inside.region), inside);
    }
  }

  int BufferOf(Value buffer) {
    Value root = RootBuffer(buffer);
    if (root.DefinedBy(Opcode::kToBuffer)) root = root.op()->operand(0);
    const auto [entry, is_new] =
        positions_.try_emplace(root, static_cast<int>(positions_.size()));
    if (is_new) survey_.buffers.push_back(DescribeRoot(root));
    return entry->second;
  }

  Buffer DescribeRoot(Value root) const {
    const Op* op = root.op();
    if (op == nullptr) return Describe(root, "input", "it is an input");
    if (op->Is(Opcode::kConstant)) {
      return Describe(root, "constant", "it is a constant, loaded once");
    }
    if (op->Is(Opcode::kGlobal)) {
      Buffer buffer = Describe(root, "global", "it lasts from call to call");
      buffer.name = op->attributes().GetString("name");
      return buffer;
    }
    Buffer buffer =
        Describe(root, "scratch", op->attributes().GetString("reason"));
    if (buffer.reason.empty()) {
      buffer.reason = absl::StrCat(
          buffer.node < 0 ? "an op"
                          : graph_.nodes()[graph_.ComputerOf(buffer.node)].op,
          " became a loop or library call of its own, which works in it");
    }
    return buffer;
  }

  Buffer Describe(Value root, std::string kind, std::string reason) const {
    return {.kind = std::move(kind),
            .name = root.name(),
            .type = root.type().AsTensor().ToString(),
            .reason = std::move(reason),
            .node = root.op() ? graph_.NodeOf(*root.op()) : root.position(),
            .bytes = ValueOf(root.type().Bytes(), symbols_)};
  }

  const SourceGraph& graph_;
  const Bindings& symbols_;
  Survey survey_;
  absl::flat_hash_map<Value, int> positions_;
  std::set<int> host_nodes_;
};

// Planning buffers changes neither the order of the launches nor that of their
// accesses, so both stages list them alike.
class PlanReader {
 public:
  PlanReader(const Plan& plan, const Dialect& dialect, const Bindings& symbols,
             Survey& survey)
      : plan_(plan), dialect_(dialect), symbols_(symbols), survey_(survey) {}

  absl::Status Read(const Function& function) {
    std::vector<Op*> ops;
    function.body().Walk([&](Op& op) {
      if (IsLaunch(op)) ops.push_back(&op);
    });
    std::vector<size_t> instructions;
    for (size_t i = 0; i < plan_.instructions.size(); ++i) {
      if (std::holds_alternative<Plan::KernelCall>(plan_.instructions[i]) ||
          std::holds_alternative<Plan::LibraryCall>(plan_.instructions[i])) {
        instructions.push_back(i);
      }
    }
    std::vector<HostStep*> steps;
    for (HostStep& step : survey_.steps) {
      if (step.is_launch()) steps.push_back(&step);
    }
    if (ops.size() != steps.size() || instructions.size() != steps.size()) {
      return Internal("the plan's launches are not those that were scheduled");
    }
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i]->instruction = instructions[i];
      GRAFT_RETURN_IF_ERROR(Read(*ops[i], *steps[i]));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Read(Op& op, HostStep& step) {
    const std::vector<Traffic> traffic = CountWork(op, symbols_).traffic;
    absl::flat_hash_map<Value, Survey::Use*> uses;
    for (size_t i = 0; i < traffic.size() && i < step.uses.size(); ++i) {
      uses[traffic[i].root] = &step.uses[i];
      Buffer& buffer = survey_.buffers[step.uses[i].buffer];
      if (buffer.kind != "scratch") continue;
      buffer.slot =
          slots_.try_emplace(traffic[i].root, static_cast<int>(slots_.size()))
              .first->second;
    }
    const auto* call =
        std::get_if<Plan::KernelCall>(&plan_.instructions[step.instruction]);
    if (call == nullptr) return absl::OkStatus();
    GRAFT_ASSIGN_OR_RETURN(const PrintedKernel kernel,
                           PrintKernel(op, dialect_));
    step.name = plan_.kernels[call->kernel].name;
    step.code = plan_.kernels[call->kernel].source;
    step.blocks = ValueOf(kernel.blocks, symbols_);
    step.threads_per_block = kernel.threads_per_block;
    for (const auto& parameter : kernel.buffers) {
      if (Survey::Use* use = uses[parameter.root]) {
        use->parameter = parameter.name;
      }
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  const Dialect& dialect_;
  const Bindings& symbols_;
  Survey& survey_;
  absl::flat_hash_map<Value, int> slots_;
};

}  // namespace

double Survey::Step::Bytes() const {
  double bytes = 0;
  for (const Use& use : uses) bytes += use.bytes;
  return bytes;
}

double Survey::Step::Operations() const {
  double total = 0;
  for (const auto& [op, count] : operations) total += count;
  return total;
}

Survey TakeSurvey(const Function& function, const SourceGraph& graph,
                  const Bindings& symbols) {
  return Surveyor(graph, symbols).Run(function);
}

absl::Status AddPlan(const Module& module, const Dialect& dialect,
                     const Bindings& symbols, Survey& survey) {
  GRAFT_ASSIGN_OR_RETURN(const Plan plan, MakePlan(module, dialect));
  return PlanReader(plan, dialect, symbols, survey).Read(module.main());
}

}  // namespace graft::explain
