#include "graft/backends/resolved_steps.h"

#include <limits>
#include <optional>
#include <utility>

#include "graft/backends/library_call.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// A condition with no value, as when it overflows, does not hold.
bool AllHold(absl::Span<const Index> where, const Bindings& symbols) {
  for (const Index& condition : where) {
    if (condition.Evaluate(symbols).value_or(-1) < 0) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<ResolvedSteps> ResolvedSteps::Make(const Plan& plan,
                                                  const Bindings& symbols,
                                                  size_t& next, size_t end) {
  ResolvedSteps resolved;
  while (next < end &&
         !std::holds_alternative<Plan::Control>(plan.instructions[next])) {
    const size_t position = next++;
    const Plan::Instruction& instruction = plan.instructions[position];
    if (const auto* call = std::get_if<Plan::KernelCall>(&instruction)) {
      GRAFT_RETURN_IF_ERROR(resolved.Add(*call, symbols));
    } else if (const auto* library =
                   std::get_if<Plan::LibraryCall>(&instruction)) {
      GRAFT_RETURN_IF_ERROR(resolved.Add(*library, symbols));
    } else if (const auto& branch = std::get<Plan::Branch>(instruction);
               !AllHold(branch.where, symbols)) {
      next = branch.otherwise;
    }
    resolved.positions_.resize(resolved.steps_.size(), position);
  }
  return resolved;
}

absl::Status ResolvedSteps::Add(const Plan::KernelCall& call,
                                const Bindings& symbols) {
  Launch launch = {.kernel = call.kernel};
  GRAFT_ASSIGN_OR_RETURN(launch.blocks,
                         EvaluateSize(call.blocks, symbols, call.location));
  if (launch.blocks <= 0) return absl::OkStatus();
  launch.work =
      call.work.Evaluate(symbols).value_or(std::numeric_limits<int64_t>::max());
  for (const Index& size : call.sizes) {
    GRAFT_ASSIGN_OR_RETURN(launch.sizes.emplace_back(),
                           EvaluateSize(size, symbols, call.location));
  }
  launch.buffers.resize(call.buffers.size());
  if (!call.failures.empty()) {
    launch.buffers.push_back(nullptr);
    checked_.push_back(&call);
  }
  steps_.emplace_back(std::move(launch));
  operands_.push_back(call.buffers);
  ++launches_;
  return absl::OkStatus();
}

absl::Status ResolvedSteps::Add(const Plan::LibraryCall& call,
                                const Bindings& symbols) {
  GRAFT_ASSIGN_OR_RETURN(std::optional<Step> step,
                         ResolveLibraryCall(call, symbols));
  if (!step) return absl::OkStatus();
  steps_.push_back(*std::move(step));
  operands_.push_back(call.buffers);
  return absl::OkStatus();
}

void ResolvedSteps::SetAddresses(absl::Span<void* const> buffers,
                                 uint32_t* error_words) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    const std::vector<int>& operands = operands_[i];
    if (!std::holds_alternative<Launch>(steps_[i])) {
      SetLibraryAddresses(steps_[i], operands, buffers);
      continue;
    }
    std::vector<void*>& pointers = std::get<Launch>(steps_[i]).buffers;
    for (size_t j = 0; j < pointers.size(); ++j) {
      pointers[j] = j < operands.size() ? buffers[operands[j]] : error_words++;
    }
  }
}

absl::Status ResolvedSteps::Outcome(
    absl::Span<const uint32_t> error_words) const {
  for (size_t i = 0; i < checked_.size(); ++i) {
    if (error_words[i] != kNoFailure) {
      return checked_[i]->failures[error_words[i]];
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
