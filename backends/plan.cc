#include "graft/backends/plan.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/backends/printer/kernel_printer.h"
#include "graft/backends/printer/source_file.h"
#include "graft/ir/loop.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

absl::Status NotPlanned(const Op& op, absl::string_view what) {
  return op.location().Annotate(Internal(
      "can't run ", what, "; the pipeline must end with plan-buffers"));
}

class Planner {
 public:
  explicit Planner(const Dialect& dialect)
      : dialect_(dialect), source_(dialect) {}

  absl::StatusOr<Plan> Make(const Function& function) && {
    plan_.signature = Signature::Of(function);
    for (const Value input : function.inputs()) {
      AddBuffer(input, {Plan::Buffer::kInput, input.type()});
    }
    for (const Value output : function.outputs()) {
      GRAFT_RETURN_IF_ERROR(AddOutput(output, *function.body().back()));
    }
    GRAFT_RETURN_IF_ERROR(AddBlock(function.body()));
    plan_.globals = function.module().globals();
    plan_.kernels = source_.kernels();
    return std::move(plan_);
  }

 private:
  int AddBuffer(Value value, Plan::Buffer buffer) {
    plan_.buffers.push_back(std::move(buffer));
    return positions_[value] = static_cast<int>(plan_.buffers.size()) - 1;
  }

  absl::Status AddOutput(Value output, const Op& return_op) {
    const Op* to_tensor = output.DefinedBy(Opcode::kToTensor);
    const Value root = to_tensor ? RootBuffer(to_tensor->operand(0)) : output;
    if (!root.DefinedBy(Opcode::kAlloc) || positions_.contains(root)) {
      return NotPlanned(return_op, "an output with no buffer of its own");
    }
    AddBuffer(root,
              {Plan::Buffer::kOutput, root.type(), root.op()->location()});
    return absl::OkStatus();
  }

  absl::Status AddBlock(const Block& block) {
    for (const Op& op : block) GRAFT_RETURN_IF_ERROR(AddOp(op));
    return absl::OkStatus();
  }

  absl::Status AddOp(const Op& op) {
    switch (op.opcode()) {
      case Opcode::kConstant:  // Buffers are added when they are first used.
      case Opcode::kGlobal:
      case Opcode::kToBuffer:
      case Opcode::kView:
      case Opcode::kToTensor:
      case Opcode::kReturn:
        return absl::OkStatus();
      case Opcode::kAlloc:
        return op.attributes().GetBool("uninitialized")
                   ? absl::OkStatus()
                   : NotPlanned(op, "an alloc of zeros");
      case Opcode::kKernel:
        return AddKernel(op);
      case Opcode::kWhen:
        return AddWhen(op);
      case Opcode::kCase:
      case Opcode::kRepeat:
      case Opcode::kSwap:
      case Opcode::kWhile:
        return AddControl(op);
      default:
        if (op.Has(kLibraryCall)) return AddLibraryCall(op);
        return NotPlanned(op,
                          absl::StrCat(op.info().name, " outside a kernel"));
    }
  }

  absl::Status AddKernel(const Op& op) {
    GRAFT_ASSIGN_OR_RETURN(const PrintedKernel kernel,
                           PrintKernel(op, dialect_));
    Plan::KernelCall call = {
        .kernel = source_.Add(kernel, op.attributes().GetString("schedule")),
        .blocks = kernel.blocks,
        .work = op.attributes().GetIndex("work"),
        .location = op.location()};
    for (const auto& parameter : kernel.buffers) {
      GRAFT_ASSIGN_OR_RETURN(const int buffer,
                             UseBuffer(parameter.root, parameter.is_written));
      call.buffers.push_back(buffer);
    }
    if (kernel.can_stop) call.buffers.push_back(UseStopFlag());
    for (const auto& size : kernel.sizes) call.sizes.push_back(size.symbol);
    for (const Op* check : kernel.checks) {
      call.failures.push_back(check->location().Annotate(
          Invalid(check->attributes().GetString("message"))));
    }
    plan_.instructions.emplace_back(std::move(call));
    return absl::OkStatus();
  }

  absl::Status AddLibraryCall(const Op& op) {
    Plan::LibraryCall call = {op.opcode(),
                              op.operand(0).element(),
                              op.attributes(),
                              {},
                              op.location()};
    const std::vector<Value> written = WrittenBuffers(op);
    for (const Value operand : op.operands()) {
      GRAFT_ASSIGN_OR_RETURN(
          call.buffers.emplace_back(),
          UseBuffer(operand,
                    std::count(written.begin(), written.end(), operand) > 0));
    }
    plan_.instructions.emplace_back(std::move(call));
    return absl::OkStatus();
  }

  absl::Status AddWhen(const Op& op) {
    const size_t to_second = AddBranch(op.attributes().GetIndexes("where"));
    GRAFT_RETURN_IF_ERROR(AddBlock(op.region(0)));
    const size_t to_end = AddBranch({-1});
    JumpHere(to_second);
    if (op.num_regions() > 1) GRAFT_RETURN_IF_ERROR(AddBlock(op.region(1)));
    JumpHere(to_end);
    return absl::OkStatus();
  }

  absl::Status AddControl(const Op& op) {
    if (op.num_results() > 0) return NotPlanned(op, "control flow on tensors");
    Plan::Control control = {.opcode = op.opcode(),
                             .count = op.attributes().GetIndex("count"),
                             .location = op.location()};
    for (const Value buffer :
         op.Is(Opcode::kWhile) ? op.region().returned() : op.operands()) {
      GRAFT_ASSIGN_OR_RETURN(control.buffers.emplace_back(),
                             UseBuffer(buffer, false));
    }
    const size_t position = plan_.instructions.size();
    plan_.instructions.emplace_back();
    for (int i = 0; i < op.num_regions(); ++i) {
      GRAFT_RETURN_IF_ERROR(AddBlock(op.region(i)));
      control.region_ends.push_back(plan_.instructions.size());
    }
    plan_.instructions[position] = std::move(control);
    return absl::OkStatus();
  }

  size_t AddBranch(std::vector<Index> where) {
    plan_.instructions.emplace_back(Plan::Branch{std::move(where)});
    return plan_.instructions.size() - 1;
  }

  void JumpHere(size_t branch) {
    std::get<Plan::Branch>(plan_.instructions[branch]).otherwise =
        plan_.instructions.size();
  }

  absl::StatusOr<int> UseBuffer(Value buffer, bool is_written) {
    Value root = RootBuffer(buffer);
    if (root.DefinedBy(Opcode::kToBuffer)) root = root.op()->operand(0);
    if (is_written && root.DefinedBy(Opcode::kGlobal)) {
      plan_.writes_globals = true;
    }
    if (const auto found = positions_.find(root); found != positions_.end()) {
      return found->second;
    }
    const Op& op = *root.op();
    Plan::Buffer added = {Plan::Buffer::kScratch, root.type(), op.location()};
    if (op.Is(Opcode::kConstant)) {
      added.kind = Plan::Buffer::kConstant;
      added.constant = op.attributes().GetTensor("value");
    } else if (op.Is(Opcode::kGlobal)) {
      added.kind = Plan::Buffer::kGlobal;
      added.global = op.attributes().GetString("name");
    } else if (!op.Is(Opcode::kAlloc)) {
      return NotPlanned(op, absl::StrCat("to_buffer of ", op.info().name));
    }
    return AddBuffer(root, std::move(added));
  }

  int UseStopFlag() {
    if (!stop_flag_) {
      stop_flag_ = static_cast<int>(plan_.buffers.size());
      plan_.buffers.push_back(
          {Plan::Buffer::kStopFlag, Type::Scalar(ElementType::kU32)});
    }
    return *stop_flag_;
  }

  const Dialect& dialect_;
  SourceFile source_;
  Plan plan_;
  absl::flat_hash_map<Value, int> positions_;
  std::optional<int> stop_flag_;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(const Module& module, const Dialect& dialect) {
  return Planner(dialect).Make(module.main());
}

absl::StatusOr<int64_t> EvaluateSize(const Index& size, const Bindings& symbols,
                                     const Location& location) {
  if (const std::optional<int64_t> value = size.Evaluate(symbols))
    return *value;
  return location.Annotate(
      Invalid("the size ", size.ToString(),
              " overflows or divides by zero for these inputs"));
}

}  // namespace graft
