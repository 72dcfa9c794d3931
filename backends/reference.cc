// The reference backend: the interpreter, behind the interface of the others.

#include <cstring>
#include <mutex>
#include <utility>

#include "graft/backends/cancellation.h"
#include "graft/backends/executable_impl.h"
#include "graft/ir/interpreter/frame.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

class Canceller : public interpreter::Observer {
 public:
  explicit Canceller(const Cancellation* source) : source_(source) {}

  void Before(const Op&) override {}
  absl::Status After(const Op&, interpreter::Frame&) override {
    return source_ != nullptr ? source_->status() : absl::OkStatus();
  }

 private:
  const Cancellation* source_;
};

class Reference : public Executable::Impl {
 public:
  Reference(Module module, GlobalValues globals)
      : module_(std::move(module)),
        signature_(Signature::Of(module_.main())),
        globals_(std::move(globals)) {}

  const Signature& signature() const override { return signature_; }
  Backend backend() const override { return Backend::kReference; }
  MemoryKind memory() const override { return MemoryKind::kHost; }
  DeviceInfo device() const override {
    return {.description = "the interpreter"};
  }
  int kernels_launched() const override { return 0; }

  absl::Status Run(const Views& views, const RunOptions& options) override {
    GRAFT_ASSIGN_OR_RETURN(Arguments arguments,
                           Arguments::Bind(signature_, views));
    GRAFT_RETURN_IF_ERROR(arguments.CheckMemory(views, memory()));
    interpreter::Data inputs;
    for (const TensorView& input : views.inputs) {
      GRAFT_ASSIGN_OR_RETURN(inputs.emplace_back().tensor,
                             Tensor::CopyOf(input));
    }
    const std::lock_guard lock(mutex_);
    Canceller canceller(options.cancellation);
    interpreter::Machine machine(module_, globals_);
    machine.observer = &canceller;
    GRAFT_ASSIGN_OR_RETURN(const interpreter::Data outputs,
                           machine.Call(module_.main(), inputs));
    globals_ = machine.SaveGlobals();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i].tensor;
      if (output.bytes() == 0) continue;
      std::memcpy(views.outputs[i].data, output.data(), output.bytes());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes) override {
    return AllocateHostMemory(bytes);
  }

  absl::Status Copy(const TensorView& to, const TensorView& from,
                    int64_t bytes) override {
    std::memcpy(to.data, from.data, bytes);
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> ReadGlobal(absl::string_view name) override {
    const std::lock_guard lock(mutex_);
    return Tensor::CopyOf(globals_.find(name)->second.view());
  }

  absl::Status WriteGlobal(absl::string_view name,
                           const Tensor& value) override {
    const std::lock_guard lock(mutex_);
    GRAFT_ASSIGN_OR_RETURN(globals_.find(name)->second,
                           Tensor::CopyOf(value.view()));
    return absl::OkStatus();
  }

 private:
  const Module module_;
  const Signature signature_;
  std::mutex mutex_;
  GlobalValues globals_;
};

}  // namespace

Executable MakeReference(Module module, GlobalValues globals) {
  return Executable(
      std::make_unique<Reference>(std::move(module), std::move(globals)));
}

}  // namespace graft
