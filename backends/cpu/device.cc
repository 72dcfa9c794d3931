#include "graft/backends/cpu/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "graft/backends/cpu/blas.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cpu/stack.h"
#include "graft/backends/cpu/threads.h"
#include "graft/backends/shared_library.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using KernelFunction = void(void* const* buffers, const int64_t* sizes,
                            int64_t first_block, int64_t end_block);

struct Kernel {
  KernelFunction* function = nullptr;
  int64_t stack_bytes = 0;
};

// Does all its work at once, so there is never any to wait for.
class CpuQueue : public Queue {
 public:
  CpuQueue(absl::Span<const Kernel> kernels, int max_threads)
      : kernels_(kernels), max_threads_(max_threads) {}

  absl::Status Begin(const RunOptions& options) override {
    call_threads_ = options.threads > 0 ? options.threads : max_threads_;
    return absl::OkStatus();
  }
  absl::Status Detach() override { return absl::OkStatus(); }
  absl::Status Wait() override { return absl::OkStatus(); }

  absl::Status Copy(void* to, MemoryKind, const void* from, MemoryKind,
                    int64_t bytes) override {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }

  // The sequences of one program share a team.
  void SelectSequence(int sequence) override { keeps_team_ |= sequence > 0; }

  absl::Status Run(absl::Span<const Step> steps, bool unchanged) override {
    if (!unchanged) team_ = std::max(keeps_team_ ? team_ : 1, TeamFor(steps));
    const int team = std::min(team_, call_threads_);
    for (const Step& step : steps) {
      if (const auto* launch = std::get_if<Launch>(&step)) {
        if (!RunKernel(*launch, team))
          return StackTooSmall(kernels_[launch->kernel].stack_bytes);
      } else {
        GRAFT_RETURN_IF_ERROR(RunLibraryCall(step, max_threads_, team));
      }
    }
    return absl::OkStatus();
  }

 private:
  int TeamFor(absl::Span<const Step> steps) const {
    int team = 1;
    for (const Step& step : steps) {
      const Work work = WorkOf(step, max_threads_);
      team = std::max(team, work.UsefulThreads(max_threads_));
    }
    return team;
  }

  // Returns false if a thread had too little stack for its part.
  bool RunKernel(const Launch& launch, int team) const {
    const Kernel& kernel = kernels_[launch.kernel];
    std::atomic<bool> fits = true;
    const Work work = {launch.blocks, launch.work};
    RunRanges(work, work.UsefulThreads(team), team,
              [&](int64_t first, int64_t end) {
                if (kernel.stack_bytes == 0 || StackHolds(kernel.stack_bytes)) {
                  kernel.function(launch.buffers.data(), launch.sizes.data(),
                                  first, end);
                } else {
                  fits = false;
                }
              });
    return fits;
  }

  const absl::Span<const Kernel> kernels_;
  const int max_threads_;
  int call_threads_ = 1;
  int team_ = 1;
  bool keeps_team_ = false;
};

class CpuDevice : public Device {
 public:
  explicit CpuDevice(int max_threads) : max_threads_(max_threads) {}

  MemoryKind memory() const override { return MemoryKind::kHost; }
  DeviceInfo info() const override {
    return {.description = absl::StrCat(
                max_threads_, max_threads_ == 1 ? " thread" : " threads")};
  }
  int alignment() const override { return 1; }

  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) override {
    return AllocateHostMemory(bytes);
  }

  std::string arch() const override { return std::string(kThisCpu); }

  absl::Status Load(absl::Span<const std::string> binaries,
                    absl::Span<const KernelInfo> kernels) override {
    for (const std::string& binary : binaries) {
      GRAFT_ASSIGN_OR_RETURN(SharedLibrary library,
                             SharedLibrary::FromBytes(binary));
      libraries_.push_back(std::move(library));
    }
    for (const KernelInfo& kernel : kernels) {
      kernels_.push_back({.stack_bytes = kernel.stack_bytes});
      GRAFT_RETURN_IF_ERROR(libraries_[kernel.binary].Find(
          kernel.name.c_str(), kernels_.back().function));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Queue>> NewQueue() override {
    return std::make_unique<CpuQueue>(kernels_, max_threads_);
  }

 private:
  const int max_threads_;
  std::vector<SharedLibrary> libraries_;
  std::vector<Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Device> OpenCpuDevice(int threads) {
  return std::make_unique<CpuDevice>(threads > 0 ? threads
                                                 : AvailableThreads());
}

}  // namespace graft
