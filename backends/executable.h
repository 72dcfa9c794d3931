// Compiling a program, and calling it.

#ifndef GRAFT_BACKENDS_EXECUTABLE_H_
#define GRAFT_BACKENDS_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/builder.h"
#include "graft/ir/module.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor.h"
#include "graft/rewrite/pass.h"

namespace graft {

// What runs a program.
enum class Backend : uint8_t {
  kAuto,  // CUDA if there is a GPU, and otherwise the CPU.
  kCuda,
  kCpu,
  kReference,  // The interpreter.
};

// How to compile a program.
struct CompileOptions {
  // What will run it.
  Backend backend = Backend::kAuto;
  // CPU threads; 0 means all that the process may use.
  int threads = 0;
  // The key of the rng op.
  uint64_t seed = 0;
  // If absent, DefaultPipeline(), or no passes for the interpreter.
  std::optional<Pipeline> pipeline = {};
};

class Cancellation;
struct Profile;

// How to make one call.
struct RunOptions {
  // A CUstream or cudaStream_t. If one is given and all the views are device
  // memory, Run may return before the work on that stream is done.
  std::optional<void*> stream = {};
  // The most CPU threads for this call; 0 means all that it was compiled with.
  int threads = 0;
  // Times each kernel, which slows the call. See backends/profile.h.
  Profile* profile = nullptr;
  // Lets another thread end the call, which then waits even for its stream.
  // See backends/cancellation.h.
  Cancellation* cancellation = nullptr;
};

// The processor that an executable runs on.
struct DeviceInfo {
  // What its kernels read and write.
  MemoryKind memory = MemoryKind::kHost;
  // The GPU's ordinal, as cudaSetDevice takes it.
  int ordinal = 0;
  // For people, as in "GPU 0, sm_90" or "8 threads".
  std::string description = {};
};

// Memory on the device of an executable, which for the CPU is host memory.
struct DeviceTensor {
  // Valid while this object is neither changed nor destroyed.
  TensorView view() const { return {element, dims, data.get(), memory}; }

  ElementType element;
  std::vector<int64_t> dims;
  std::shared_ptr<void> data;
  MemoryKind memory;
};

// A compiled program, for inputs of any size that its types allow. It may be
// called from many threads at once.
class Executable {
 public:
  // For backends. Compile is how a user gets an Executable.
  class Impl;
  explicit Executable(std::unique_ptr<Impl> impl);
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  // The names and types of the inputs and outputs, in the order of a call.
  const Signature& signature() const;
  // Never kAuto.
  Backend backend() const;
  // Where it runs.
  DeviceInfo device() const;
  // The generated kernels that the latest call launched.
  int kernels_launched() const;
  // The device memory that the latest call held, besides its inputs, its
  // outputs and the constants. It is kept for the next call.
  int64_t scratch_bytes() const;

  // The sizes of each output, for inputs of these shapes. Reads no data.
  absl::StatusOr<std::vector<std::vector<int64_t>>> OutputShapes(
      absl::Span<const TensorView> inputs) const;
  // Writes into the memory of `outputs`, which overlaps no other view.
  absl::Status Run(absl::Span<const TensorView> inputs,
                   absl::Span<const TensorView> outputs,
                   const RunOptions& options = {}) const;
  // Allocates the outputs on the host.
  absl::StatusOr<std::vector<Tensor>> Run(
      absl::Span<const TensorView> inputs) const;

  // Uninitialised, for data that stays on the device between calls.
  absl::StatusOr<DeviceTensor> Allocate(ElementType element,
                                        absl::Span<const int64_t> dims) const;
  // A copy in the memory of the device.
  absl::StatusOr<DeviceTensor> ToDevice(const TensorView& host_data) const;
  // A copy in the host's memory.
  absl::StatusOr<Tensor> ToHost(const TensorView& data) const;

  // The counter of the RNG, for checkpoints.
  absl::StatusOr<absl::uint128> rng_state() const;
  absl::Status set_rng_state(absl::uint128 counter);

 private:
  std::unique_ptr<Impl> impl_;
};

// Compiles once, for all the sizes that the inputs' types allow.
absl::StatusOr<Executable> Compile(Module module,
                                   const CompileOptions& options = {});
// Likewise, or returns the builder's first error.
absl::StatusOr<Executable> Compile(Builder&& builder,
                                   const CompileOptions& options = {});

}  // namespace graft

#endif  // GRAFT_BACKENDS_EXECUTABLE_H_
