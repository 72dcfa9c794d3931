#include "graft/backends/resolved_plan.h"

#include <limits>
#include <optional>
#include <utility>

#include "graft/ir/status.h"

namespace graft {
namespace {

absl::StatusOr<int64_t> ValueOf(const Index& size, const Bindings& symbols,
                                const Location& location) {
  if (const std::optional<int64_t> value = size.Evaluate(symbols))
    return *value;
  return location.Annotate(
      Invalid("the size ", size.ToString(),
              " overflows or divides by zero for these inputs"));
}

// A condition with no value, as when it overflows, does not hold.
bool AllHold(absl::Span<const Index> where, const Bindings& symbols) {
  for (const Index& condition : where) {
    if (condition.Evaluate(symbols).value_or(-1) < 0) return false;
  }
  return true;
}

// BLAS reads a row-major matrix as its transpose. So a row-major B transposes
// the whole equation, and a row-major A has its other triangle filled.
TrsmCall ColumnMajorCall(const Plan::Solve& solve, int64_t m, int64_t n,
                         int64_t batch) {
  const Attributes& flags = solve.attributes;
  const bool a_by_rows = flags.GetString("a_layout") != "column_major";
  const bool b_by_rows = flags.GetString("b_layout") != "column_major";
  const std::string& transpose = flags.GetString("transpose_a");
  const bool is_transposed = transpose == "TRANSPOSE" || transpose == "ADJOINT";
  TrsmCall call = {.element = solve.element,
                   .left_side = flags.GetBool("left_side") != b_by_rows,
                   .lower = flags.GetBool("lower") != a_by_rows,
                   .unit_diagonal = flags.GetBool("unit_diagonal"),
                   .m = b_by_rows ? n : m,
                   .n = b_by_rows ? m : n,
                   .batch = batch};
  if (transpose == "ADJOINT" && IsComplex(solve.element)) {
    call.operation = TrsmCall::kAdjoint;  // The layouts are equal.
  } else if (is_transposed == (a_by_rows == b_by_rows)) {
    call.operation = TrsmCall::kTranspose;
  }
  call.lda = call.left_side ? call.m : call.n;
  call.stride_a = flags.GetBool("shared_a") ? 0 : call.lda * call.lda;
  call.ldb = call.m;
  call.stride_b = m * n;
  return call;
}

}  // namespace

absl::StatusOr<ResolvedPlan> ResolvedPlan::Make(const Plan& plan,
                                                const Bindings& symbols) {
  ResolvedPlan resolved;
  for (size_t next = 0; next < plan.instructions.size();) {
    const Plan::Instruction& instruction = plan.instructions[next++];
    if (const auto* call = std::get_if<Plan::KernelCall>(&instruction)) {
      GRAFT_RETURN_IF_ERROR(resolved.Add(*call, symbols));
    } else if (const auto* solve = std::get_if<Plan::Solve>(&instruction)) {
      GRAFT_RETURN_IF_ERROR(resolved.Add(*solve, symbols));
    } else if (const auto& branch = std::get<Plan::Branch>(instruction);
               !AllHold(branch.where, symbols)) {
      next = branch.otherwise;
    }
  }
  resolved.is_used_.resize(plan.buffers.size());
  for (const std::vector<int>& buffers : resolved.operands_) {
    for (const int buffer : buffers) resolved.is_used_[buffer] = true;
  }
  return resolved;
}

absl::Status ResolvedPlan::Add(const Plan::KernelCall& call,
                               const Bindings& symbols) {
  Launch launch = {.kernel = call.kernel};
  GRAFT_ASSIGN_OR_RETURN(launch.blocks,
                         ValueOf(call.blocks, symbols, call.location));
  if (launch.blocks <= 0) return absl::OkStatus();
  launch.work =
      call.work.Evaluate(symbols).value_or(std::numeric_limits<int64_t>::max());
  for (const Index& size : call.sizes) {
    GRAFT_ASSIGN_OR_RETURN(launch.sizes.emplace_back(),
                           ValueOf(size, symbols, call.location));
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

absl::Status ResolvedPlan::Add(const Plan::Solve& solve,
                               const Bindings& symbols) {
  auto size = [&](absl::string_view name) {
    return ValueOf(solve.attributes.GetIndex(name), symbols, solve.location);
  };
  GRAFT_ASSIGN_OR_RETURN(const int64_t m, size("m"));
  GRAFT_ASSIGN_OR_RETURN(const int64_t n, size("n"));
  GRAFT_ASSIGN_OR_RETURN(const int64_t batch, size("batch"));
  if (m <= 0 || n <= 0 || batch <= 0) return absl::OkStatus();
  steps_.emplace_back(ColumnMajorCall(solve, m, n, batch));
  operands_.push_back({solve.a, solve.b});
  return absl::OkStatus();
}

void ResolvedPlan::SetAddresses(absl::Span<void* const> buffers,
                                uint32_t* error_words) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    const std::vector<int>& operands = operands_[i];
    if (auto* solve = std::get_if<TrsmCall>(&steps_[i])) {
      solve->a = buffers[operands[0]];
      solve->b = buffers[operands[1]];
      continue;
    }
    std::vector<void*>& pointers = std::get<Launch>(steps_[i]).buffers;
    for (size_t j = 0; j < pointers.size(); ++j) {
      pointers[j] = j < operands.size() ? buffers[operands[j]] : error_words++;
    }
  }
}

absl::Status ResolvedPlan::Outcome(
    absl::Span<const uint32_t> error_words) const {
  for (size_t i = 0; i < checked_.size(); ++i) {
    if (error_words[i] != kNoFailure) {
      return checked_[i]->failures[error_words[i]];
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
