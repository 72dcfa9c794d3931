#include "graft/backends/host_program.h"

#include <algorithm>
#include <utility>

#include "graft/backends/cancellation.h"
#include "graft/backends/profile.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// Enough for two loops, one inside the other. More placements only cost time.
constexpr size_t kVersionsOfSegment = 4;

// Of a call that can be cancelled. What a GPU has been given, it runs.
constexpr int64_t kMaxQueuedTrips = 64;

void SortAndDeduplicate(std::vector<int>& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

absl::StatusOr<HostProgram> HostProgram::Make(const Plan& plan,
                                              const Bindings& symbols,
                                              MemoryKind memory) {
  HostProgram program;
  program.memory_ = memory;
  program.is_used_.resize(plan.buffers.size());
  program.addresses_.resize(plan.buffers.size());
  GRAFT_ASSIGN_OR_RETURN(
      program.nodes_,
      program.Resolve(plan, symbols, 0, plan.instructions.size()));
  program.AddVersions();
  program.outcomes_ = program.no_failures_;
  return program;
}

absl::StatusOr<HostProgram::Nodes> HostProgram::Resolve(const Plan& plan,
                                                        const Bindings& symbols,
                                                        size_t next,
                                                        size_t end) {
  Nodes nodes;
  while (true) {
    GRAFT_ASSIGN_OR_RETURN(ResolvedSteps steps,
                           ResolvedSteps::Make(plan, symbols, next, end));
    if (!steps.steps().empty()) {
      nodes.push_back({.segment = segments_.size()});
      AddSegment(std::move(steps));
    }
    if (next == end) return nodes;
    GRAFT_ASSIGN_OR_RETURN(Node node, ResolveControl(plan, symbols, next));
    const std::vector<size_t>& ends = node.control->region_ends;
    next = ends.empty() ? next + 1 : ends.back();
    nodes.push_back(std::move(node));
  }
}

absl::StatusOr<HostProgram::Node> HostProgram::ResolveControl(
    const Plan& plan, const Bindings& symbols, size_t position) {
  const auto& control = std::get<Plan::Control>(plan.instructions[position]);
  Node node = {&control};
  for (const int buffer : control.buffers) {
    is_used_[buffer] = true;
    if (control.opcode == Opcode::kSwap) swapped_.push_back(buffer);
  }
  if (control.opcode == Opcode::kRepeat) {
    GRAFT_ASSIGN_OR_RETURN(
        node.count, EvaluateSize(control.count, symbols, control.location));
    if (node.count <= 0) return node;
  }
  size_t first = position + 1;
  for (const size_t end : control.region_ends) {
    GRAFT_ASSIGN_OR_RETURN(
        node.regions.emplace_back(),
        Resolve(plan, symbols, std::exchange(first, end), end));
  }
  return node;
}

void HostProgram::AddSegment(ResolvedSteps steps) {
  Segment& segment = segments_.emplace_back();
  segment.first_error_word = no_failures_.size();
  no_failures_.resize(no_failures_.size() + steps.num_error_words(),
                      kNoFailure);
  segment.versions.push_back({std::move(steps)});
}

void HostProgram::AddVersions() {
  SortAndDeduplicate(swapped_);
  for (Segment& segment : segments_) {
    for (const std::vector<int>& buffers :
         segment.versions[0].steps.operands()) {
      for (const int buffer : buffers) {
        is_used_[buffer] = true;
        if (std::binary_search(swapped_.begin(), swapped_.end(), buffer))
          segment.swapped.push_back(buffer);
      }
    }
    SortAndDeduplicate(segment.swapped);
    if (!segment.swapped.empty())
      segment.versions.resize(kVersionsOfSegment, Version(segment.versions[0]));
    for (Version& version : segment.versions) {
      version.sequence = sequences_++;
      version.placement.resize(segment.swapped.size());
    }
  }
}

void HostProgram::SetAddresses(absl::Span<void* const> buffers,
                               uint32_t* error_words) {
  first_addresses_ = buffers;
  error_words_ = error_words;
  std::copy(buffers.begin(), buffers.end(), addresses_.begin());
  for (Segment& segment : segments_) {
    for (Version& version : segment.versions) version.is_current = false;
  }
}

absl::Status HostProgram::Run(Queue& queue, const RunOptions& options) {
  profile_ = options.profile;
  cancellation_ = options.cancellation;
  launches_ = queued_trips_ = 0;
  for (const int buffer : swapped_)
    addresses_[buffer] = first_addresses_[buffer];
  if (error_bytes() > 0) {
    GRAFT_RETURN_IF_ERROR(queue.Copy(error_words_, memory_, no_failures_.data(),
                                     MemoryKind::kHost, error_bytes()));
  }
  GRAFT_RETURN_IF_ERROR(Run(nodes_, queue));
  return FetchOutcomes(queue);
}

absl::Status HostProgram::Run(const Nodes& nodes, Queue& queue) {
  if (cancellation_) GRAFT_RETURN_IF_ERROR(cancellation_->status());
  for (const Node& node : nodes) {
    if (node.control == nullptr) {
      GRAFT_RETURN_IF_ERROR(RunSegment(segments_[node.segment], queue));
    } else if (node.control->opcode == Opcode::kSwap) {
      std::swap(addresses_[node.control->buffers[0]],
                addresses_[node.control->buffers[1]]);
    } else {
      GRAFT_RETURN_IF_ERROR(RunControl(node, queue));
    }
  }
  return absl::OkStatus();
}

absl::Status HostProgram::RunControl(const Node& node, Queue& queue) {
  const Plan::Control& control = *node.control;
  if (control.opcode == Opcode::kRepeat) {
    for (int64_t trip = 0; trip < node.count; ++trip) {
      GRAFT_RETURN_IF_ERROR(Run(node.regions[0], queue));
      if (cancellation_ && ++queued_trips_ % kMaxQueuedTrips == 0)
        GRAFT_RETURN_IF_ERROR(queue.Wait());
    }
    return absl::OkStatus();
  }
  if (control.opcode == Opcode::kCase) {
    GRAFT_RETURN_IF_ERROR(Read(control.buffers[0], sizeof(int32_t), queue));
    const size_t index = static_cast<uint32_t>(selector_);
    return Run(node.regions[std::min(index, node.regions.size() - 1)], queue);
  }
  while (true) {
    GRAFT_RETURN_IF_ERROR(Run(node.regions[0], queue));
    // After a failed check the values are arbitrary, and might never end it.
    GRAFT_RETURN_IF_ERROR(FetchOutcomes(queue));
    GRAFT_RETURN_IF_ERROR(Read(control.buffers[0], sizeof(bool), queue));
    if (outcomes_ != no_failures_) return Outcome();
    if (selector_ == 0) return absl::OkStatus();
    GRAFT_RETURN_IF_ERROR(Run(node.regions[1], queue));
  }
}

absl::Status HostProgram::RunSegment(Segment& segment, Queue& queue) {
  auto version = std::find_if(
      segment.versions.begin(), segment.versions.end(),
      [&](const Version& candidate) { return Fits(candidate, segment); });
  const bool unchanged = version != segment.versions.end();
  if (!unchanged) {
    version = segment.versions.begin() + static_cast<int>(segment.oldest);
    segment.oldest = (segment.oldest + 1) % segment.versions.size();
    version->steps.SetAddresses(addresses_,
                                error_words_ + segment.first_error_word);
    for (size_t i = 0; i < segment.swapped.size(); ++i)
      version->placement[i] = addresses_[segment.swapped[i]];
  }
  launches_ += version->steps.launches();
  if (profile_ != nullptr) {
    version->is_current = unchanged;  // The queue's sequence stays as it was.
    return TimeSteps(version->steps, queue);
  }
  queue.SelectSequence(version->sequence);
  absl::Status status = queue.Run(version->steps.steps(), unchanged);
  version->is_current = status.ok();
  return status;
}

absl::Status HostProgram::TimeSteps(const ResolvedSteps& steps, Queue& queue) {
  queue.SelectSequence(sequences_);  // One that no segment has.
  for (size_t i = 0; i < steps.steps().size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(const double seconds, queue.Time(steps.steps()[i]));
    Profile::Entry& entry = profile_->entries[steps.positions()[i]];
    ++entry.launches;
    entry.seconds += seconds;
  }
  return absl::OkStatus();
}

bool HostProgram::Fits(const Version& version, const Segment& segment) const {
  for (size_t i = 0; i < segment.swapped.size(); ++i) {
    if (version.placement[i] != addresses_[segment.swapped[i]]) return false;
  }
  return version.is_current;
}

absl::Status HostProgram::Read(int buffer, int64_t bytes, Queue& queue) {
  selector_ = 0;
  GRAFT_RETURN_IF_ERROR(queue.Copy(&selector_, MemoryKind::kHost,
                                   addresses_[buffer], memory_, bytes));
  return queue.Wait();
}

absl::Status HostProgram::FetchOutcomes(Queue& queue) {
  if (error_bytes() == 0) return absl::OkStatus();
  return queue.Copy(outcomes_.data(), MemoryKind::kHost, error_words_, memory_,
                    error_bytes());
}

absl::Status HostProgram::Outcome() const {
  if (outcomes_ == no_failures_) return absl::OkStatus();
  for (const Segment& segment : segments_) {
    GRAFT_RETURN_IF_ERROR(segment.versions[0].steps.Outcome(
        absl::MakeConstSpan(outcomes_).subspan(segment.first_error_word)));
  }
  return absl::OkStatus();
}

}  // namespace graft
