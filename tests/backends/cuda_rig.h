// The CUDA device and one queue, for tests with hand-written kernels.

#ifndef GRAFT_TESTS_BACKENDS_CUDA_RIG_H_
#define GRAFT_TESTS_BACKENDS_CUDA_RIG_H_

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/library_kernels.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/cuda/prelude.h"
#include "graft/backends/prelude.h"
#include "graft/backends/printer/source_file.h"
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
    const absl::Status loaded = Load(kernels);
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
  // The libraries' kernels have a binary of their own, which all rigs share.
  absl::Status Load(const KernelSet& kernels) {
    std::vector<KernelInfo> infos = kernels.infos();
    for (const KernelInfo& kernel : LibraryKernels()) {
      infos.push_back({kernel.name, kernel.threads_per_block, "", 1});
    }
    std::vector<std::string> binaries = {
        kernels.source(), SourceOf(LibraryKernels(), {CudaPrelude()})};
    for (std::string& binary : binaries) {
      GRAFT_ASSIGN_OR_RETURN(
          binary, CompileCuda(binary, device_->arch(), CodeForm::kCubin));
    }
    return device_->Load(binaries, infos);
  }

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
