// What the plan executor needs from a backend.

#ifndef GRAFT_BACKENDS_DEVICE_H_
#define GRAFT_BACKENDS_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/backends/executable.h"
#include "graft/ir/element_type.h"
#include "graft/ir/tensor.h"

namespace graft {

// One generated function.
//
//   CPU:  extern "C" void name(void* const* buffers, const i64* sizes,
//                              i64 first_block, i64 end_block)
//   CUDA: extern "C" __global__ void name(buffers..., sizes...), each a pointer
//         or an i64, on a one-dimensional grid of one-dimensional blocks.
struct KernelInfo {
  std::string name;
  int threads_per_block = 1;
  // Its definition, without the prelude. Empty once it is compiled.
  std::string source = {};
  // Which of the program's binaries holds it.
  int binary = 0;
  // What its private arrays take, in each thread.
  int64_t stack_bytes = 0;
};

struct Launch {
  bool operator==(const Launch&) const = default;

  int kernel = 0;      // Its position among the loaded kernels.
  int64_t blocks = 1;  // Always positive.
  int64_t work = 0;    // Estimated cycles of one CPU core.
  std::vector<void*> buffers;
  std::vector<int64_t> sizes;
};

// A batched trsm in the terms of BLAS: column-major, alpha 1, in place in b.
// m, n and batch are positive, and strides count elements.
struct TrsmCall {
  enum Operation : uint8_t { kNone, kTranspose, kAdjoint };
  bool operator==(const TrsmCall&) const = default;

  ElementType element = ElementType::kF32;
  bool left_side = true;
  bool lower = true;
  bool unit_diagonal = false;
  Operation operation = kNone;
  int64_t m = 0;
  int64_t n = 0;
  int64_t batch = 0;
  const void* a = nullptr;
  int64_t lda = 0;
  int64_t stride_a = 0;  // 0 if the batch shares one matrix.
  void* b = nullptr;
  int64_t ldb = 0;
  int64_t stride_b = 0;
};

// A batched gemm in those terms: c = op(a) op(b), where c has m rows, n columns
// and no gaps. k may be 0.
struct GemmCall {
  struct Matrices {
    bool operator==(const Matrices&) const = default;

    const void* data = nullptr;
    bool transposed = false;
    int64_t leading = 0;
    int64_t stride = 0;
  };
  bool operator==(const GemmCall&) const = default;
  ElementType ResultElement() const {
    return widens ? ElementType::kF32 : element;
  }

  ElementType element = ElementType::kF32;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 0;
  Matrices a = {};
  Matrices b = {};
  void* c = nullptr;
  bool widens = false;  // The elements are halves, but those of c are f32.
};

// LAPACK's potrf or getrf, in place in column-major matrices with no gaps.
struct FactorCall {
  enum Kind : uint8_t { kLowerCholesky, kUpperCholesky, kLu };
  bool operator==(const FactorCall&) const = default;
  int64_t MatrixBytes() const { return m * n * ByteWidth(element); }
  int32_t* PivotsOf(int64_t matrix) const {
    return pivots + matrix * (m < n ? m : n);
  }

  ElementType element = ElementType::kF32;
  Kind kind = kLu;
  int64_t m = 0;
  int64_t n = 0;
  int64_t batch = 0;
  void* a = nullptr;
  int32_t* pivots = nullptr;  // Only for kLu.
  int32_t* info = nullptr;
};

using Step = std::variant<Launch, TrsmCall, GemmCall, FactorCall>;

// Runs work in order. One thread uses a queue at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  // Starts a call, on the stream in `options` if any. Its work runs after all
  // that this queue was given before, on whatever stream.
  virtual absl::Status Begin(const RunOptions& options) = 0;
  // The host memory must stay valid until Wait returns.
  virtual absl::Status Copy(void* to, MemoryKind to_memory, const void* from,
                            MemoryKind from_memory, int64_t bytes) = 0;
  // Says which of a program's lists of steps, counted from 0, later Runs get.
  virtual void SelectSequence(int /*sequence*/) {}
  // `unchanged` promises that the steps equal those of the sequence's last Run.
  virtual absl::Status Run(absl::Span<const Step> steps, bool unchanged) = 0;
  // Runs one step as a changed sequence, waits, and gives the seconds it took.
  virtual absl::StatusOr<double> Time(const Step& step);
  // Ends a call whose work may still be running on the stream that it was
  // given.
  virtual absl::Status Detach() = 0;
  // Waits for all the work so far, that of detached calls included.
  virtual absl::Status Wait() = 0;
};

// A word, at first 0, that the host may change while kernels read it.
struct SharedFlag {
  std::shared_ptr<std::atomic<uint32_t>> on_host;
  void* on_device = nullptr;
};

// A processor with one program loaded. Safe to use from many threads.
class Device {
 public:
  virtual ~Device() = default;

  // The memory that its kernels use.
  virtual MemoryKind memory() const = 0;
  virtual DeviceInfo info() const { return {memory()}; }
  // Kernels need their buffers aligned to this, as well as to their elements.
  virtual int alignment() const = 0;
  // Aligned to at least 64 bytes. It may outlive the device.
  virtual absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) = 0;
  // By default, plain host memory.
  virtual absl::StatusOr<SharedFlag> AllocateFlag();
  // What to compile for: "native" for this CPU, or as "sm_90".
  virtual std::string arch() const = 0;
  // The binaries are shared objects, cubins or PTX.
  virtual absl::Status Load(absl::Span<const std::string> binaries,
                            absl::Span<const KernelInfo> kernels) = 0;
  virtual absl::StatusOr<std::unique_ptr<Queue>> NewQueue() = 0;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_DEVICE_H_
