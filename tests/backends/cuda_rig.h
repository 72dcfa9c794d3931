// The CUDA device and one queue, for tests with hand-written kernels.

#ifndef GRAFT_TESTS_BACKENDS_CUDA_RIG_H_
#define GRAFT_TESTS_BACKENDS_CUDA_RIG_H_

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/prelude.h"
#include "graft/backends/prelude.h"
#include "tests/support/testing.h"

namespace graft {

// Collects kernels for one compile.
class KernelSet {
 public:
  // Returns the kernel's number.
  int Add(int threads, absl::string_view parameters, absl::string_view body) {
    infos_.push_back({absl::StrCat("k", infos_.size()), threads});
    absl::StrAppend(&text_, "GRAFT_KERNEL(", threads, ") ", infos_.back().name,
                    "(", parameters, ") {\n", body, "\n}\n");
    return static_cast<int>(infos_.size()) - 1;
  }

  std::string source() const { return AddPrelude(CudaPrelude(), text_); }
  const std::vector<KernelInfo>& infos() const { return infos_; }

 private:
  std::string text_;
  std::vector<KernelInfo> infos_;
};

class CudaRig {
 public:
  explicit CudaRig(const KernelSet& kernels = {})
      : device_(OpenCudaDevice().value()), queue_(device_->NewQueue().value()) {
    const absl::Status loaded =
        device_->Load(kernels.source(), kernels.infos());
    if (!loaded.ok()) {
      ADD_FAILURE() << loaded;
      std::abort();
    }
  }

  Device& device() const { return *device_; }
  Queue& queue() const { return *queue_; }

  // The memory lasts as long as the rig.
  void* Allocate(int64_t bytes) {
    return memory_.emplace_back(device_->Allocate(bytes).value()).get();
  }

  void* Upload(const Tensor& tensor) {
    void* data = Allocate(tensor.bytes());
    EXPECT_OK(Copy(data, MemoryKind::kDevice, tensor.data(), MemoryKind::kHost,
                   tensor.bytes()));
    return data;
  }

  Tensor Download(const void* data, ElementType element,
                  const std::vector<int64_t>& dims) {
    Tensor tensor = Tensor::Zeros(element, dims).value();
    EXPECT_OK(Copy(tensor.data(), MemoryKind::kHost, data, MemoryKind::kDevice,
                   tensor.bytes()));
    return tensor;
  }

  // One whole call.
  absl::Status Run(const std::vector<Step>& steps, bool unchanged = false) {
    GRAFT_RETURN_IF_ERROR(queue_->Begin({}));
    GRAFT_RETURN_IF_ERROR(queue_->Run(steps, unchanged));
    return queue_->Wait();
  }

 private:
  absl::Status Copy(void* to, MemoryKind to_memory, const void* from,
                    MemoryKind from_memory, int64_t bytes) {
    GRAFT_RETURN_IF_ERROR(queue_->Begin({}));
    GRAFT_RETURN_IF_ERROR(
        queue_->Copy(to, to_memory, from, from_memory, bytes));
    return queue_->Wait();
  }

  std::unique_ptr<Device> device_;
  std::vector<std::shared_ptr<void>> memory_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace graft

#endif  // GRAFT_TESTS_BACKENDS_CUDA_RIG_H_
