// What an Executable needs of a backend.

#ifndef GRAFT_BACKENDS_EXECUTABLE_IMPL_H_
#define GRAFT_BACKENDS_EXECUTABLE_IMPL_H_

#include <cstdint>
#include <memory>
#include <string>

#include "graft/backends/arguments.h"
#include "graft/backends/device.h"
#include "graft/backends/executable.h"
#include "graft/backends/plan.h"
#include "graft/ir/interpreter/interpreter.h"

namespace graft {

// Safe to use from many threads.
class Executable::Impl {
 public:
  virtual ~Impl() = default;

  virtual const Signature& signature() const = 0;
  virtual Backend backend() const = 0;
  virtual MemoryKind memory() const = 0;
  virtual DeviceInfo device() const = 0;
  virtual int kernels_launched() const = 0;
  virtual int64_t scratch_bytes() const { return 0; }

  virtual absl::Status Run(const Views& views, const RunOptions& options) = 0;

  virtual absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) = 0;
  // Between checked views of that many bytes, which is more than 0.
  virtual absl::Status Copy(const TensorView& to, const TensorView& from,
                            int64_t bytes) = 0;

  // The global must exist, and a new value must have its type.
  virtual absl::StatusOr<Tensor> ReadGlobal(absl::string_view name) = 0;
  virtual absl::Status WriteGlobal(absl::string_view name,
                                   const Tensor& value) = 0;
};

// Runs a compiled plan on a device. `globals` holds each global's first value.
absl::StatusOr<Executable> MakeExecutor(Plan plan, const GlobalValues& globals,
                                        Backend backend,
                                        std::unique_ptr<Device> device);
// Runs a verified module in the interpreter.
Executable MakeReference(Module module, GlobalValues globals);

}  // namespace graft

#endif  // GRAFT_BACKENDS_EXECUTABLE_IMPL_H_
