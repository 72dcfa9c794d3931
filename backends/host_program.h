// What the host does in one call, for the sizes of that call: runs of steps,
// and the loops, branches and swaps between them.

#ifndef GRAFT_BACKENDS_HOST_PROGRAM_H_
#define GRAFT_BACKENDS_HOST_PROGRAM_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/backends/device.h"
#include "graft/backends/plan.h"
#include "graft/backends/resolved_steps.h"

namespace graft {

// Only Make allocates, and evaluates sizes.
class HostProgram {
 public:
  // `plan` must outlive the result. The kernels work in `memory`.
  static absl::StatusOr<HostProgram> Make(const Plan& plan,
                                          const Bindings& symbols,
                                          MemoryKind memory);

  // Whether it uses that buffer of the plan.
  bool Uses(size_t buffer) const { return is_used_[buffer]; }
  int64_t error_bytes() const {
    return std::ssize(outcomes_) * int64_t{sizeof(uint32_t)};
  }
  // `buffers` must stay as it is until this is called again.
  void SetAddresses(absl::Span<void* const> buffers, uint32_t* error_words);

  // Waits for the queue only where a condition or an index must be read.
  absl::Status Run(Queue& queue, const RunOptions& options);
  // Once the queue has finished: the error of a check that failed, if any did.
  absl::Status Outcome() const;
  // In the latest run.
  int64_t launches() const { return launches_; }

 private:
  struct Node;
  using Nodes = std::vector<Node>;
  struct Node {
    const Plan::Control* control = nullptr;  // Null for a segment.
    size_t segment = 0;
    int64_t count = 0;
    std::vector<Nodes> regions = {};
  };

  // A segment's steps, for one placement of its swapped buffers. A loop
  // alternates between two, which stay unchanged for the queue.
  struct Version {
    ResolvedSteps steps;
    int sequence = 0;
    std::vector<void*> placement;
    bool is_current = false;
  };

  // Steps with no control between them.
  struct Segment {
    std::vector<Version> versions = {};
    std::vector<int> swapped = {};
    size_t first_error_word = 0;
    size_t oldest = 0;
  };

  absl::StatusOr<Nodes> Resolve(const Plan& plan, const Bindings& symbols,
                                size_t next, size_t end);
  absl::StatusOr<Node> ResolveControl(const Plan& plan, const Bindings& symbols,
                                      size_t position);
  void AddSegment(ResolvedSteps steps);
  void AddVersions();

  absl::Status Run(const Nodes& nodes, Queue& queue);
  absl::Status RunControl(const Node& node, Queue& queue);
  absl::Status RunSegment(Segment& segment, Queue& queue);
  absl::Status TimeSteps(const ResolvedSteps& steps, Queue& queue);
  bool Fits(const Version& version, const Segment& segment) const;
  absl::Status Read(int buffer, int64_t bytes, Queue& queue);
  absl::Status FetchOutcomes(Queue& queue);

  MemoryKind memory_ = MemoryKind::kHost;
  Nodes nodes_;
  std::vector<Segment> segments_;
  std::vector<bool> is_used_;
  std::vector<int> swapped_;  // Sorted.
  std::vector<uint32_t> no_failures_;
  int sequences_ = 0;

  absl::Span<void* const> first_addresses_;
  uint32_t* error_words_ = nullptr;

  std::vector<void*> addresses_;
  std::vector<uint32_t> outcomes_;
  int32_t selector_ = 0;
  int64_t launches_ = 0;
  int64_t queued_trips_ = 0;
  Profile* profile_ = nullptr;
  const Cancellation* cancellation_ = nullptr;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_HOST_PROGRAM_H_
