// A straight part of a plan, for the sizes of one call: its branches on sizes
// taken and its sizes numbers.

#ifndef GRAFT_BACKENDS_RESOLVED_STEPS_H_
#define GRAFT_BACKENDS_RESOLVED_STEPS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/backends/device.h"
#include "graft/backends/plan.h"

namespace graft {

// What a kernel's error word holds until one of its checks fails.
inline constexpr uint32_t kNoFailure = 0xFFFFFFFF;

class ResolvedSteps {
 public:
  // Advances `next` up to a Control instruction, or else to `end`. `plan` must
  // outlive the result. Empty steps are left out.
  static absl::StatusOr<ResolvedSteps> Make(const Plan& plan,
                                            const Bindings& symbols,
                                            size_t& next, size_t end);

  const std::vector<Step>& steps() const { return steps_; }
  int launches() const { return launches_; }
  // For each step, the plan's buffers that it takes.
  const std::vector<std::vector<int>>& operands() const { return operands_; }
  // For each step, its position among the plan's instructions.
  const std::vector<size_t>& positions() const { return positions_; }
  size_t num_error_words() const { return checked_.size(); }

  // Points the steps at the plan's buffers, and allocates nothing.
  void SetAddresses(absl::Span<void* const> buffers, uint32_t* error_words);
  // The error of the first launch that failed a check, if any did.
  absl::Status Outcome(absl::Span<const uint32_t> error_words) const;

 private:
  absl::Status Add(const Plan::KernelCall& call, const Bindings& symbols);
  absl::Status Add(const Plan::LibraryCall& call, const Bindings& symbols);

  std::vector<Step> steps_;
  std::vector<std::vector<int>> operands_;
  std::vector<size_t> positions_;
  std::vector<const Plan::KernelCall*> checked_;
  int launches_ = 0;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_RESOLVED_STEPS_H_
