#include "graft/backends/executable.h"

#include <utility>

#include "graft/backends/cancellation.h"
#include "graft/backends/executable_impl.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// `to` is new memory with the type of `from`.
absl::Status CopyView(Executable::Impl& impl, const TensorView& to,
                      const TensorView& from) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(from.element, from.dims));
  GRAFT_RETURN_IF_ERROR(WithContext(CheckData(from, bytes, impl.memory()),
                                    "can't copy the view"));
  return bytes == 0 ? absl::OkStatus() : impl.Copy(to, from, bytes);
}

}  // namespace

Executable::Executable(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

const Signature& Executable::signature() const { return impl_->signature(); }
Backend Executable::backend() const { return impl_->backend(); }
DeviceInfo Executable::device() const { return impl_->device(); }
int Executable::kernels_launched() const { return impl_->kernels_launched(); }
int64_t Executable::scratch_bytes() const { return impl_->scratch_bytes(); }

absl::StatusOr<std::vector<std::vector<int64_t>>> Executable::OutputShapes(
    absl::Span<const TensorView> inputs) const {
  GRAFT_ASSIGN_OR_RETURN(const Sizes sizes, signature().Bind(inputs));
  std::vector<std::vector<int64_t>> shapes;
  for (const Port& output : signature().outputs) {
    GRAFT_ASSIGN_OR_RETURN(shapes.emplace_back(),
                           sizes.DimsOf(output.type.shape));
  }
  return shapes;
}

absl::Status Executable::Run(absl::Span<const TensorView> inputs,
                             absl::Span<const TensorView> outputs,
                             const RunOptions& options) const try {
  const DefaultFloatMode float_mode;
  if (options.threads < 0) {
    return Invalid("the number of threads can't be ", options.threads);
  }
  if (options.cancellation)
    GRAFT_RETURN_IF_ERROR(options.cancellation->status());
  return impl_->Run({inputs, outputs}, options);
} catch (const std::bad_alloc&) {
  return OutOfMemory("running");
}

absl::StatusOr<std::vector<Tensor>> Executable::Run(
    absl::Span<const TensorView> inputs) const try {
  GRAFT_ASSIGN_OR_RETURN(const auto shapes, OutputShapes(inputs));
  std::vector<Tensor> outputs(shapes.size());
  std::vector<TensorView> views;
  for (size_t i = 0; i < shapes.size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(
        outputs[i],
        Tensor::Allocate(signature().outputs[i].type.element, shapes[i]));
    views.push_back(outputs[i].view());
  }
  GRAFT_RETURN_IF_ERROR(Run(inputs, views));
  return outputs;
} catch (const std::bad_alloc&) {
  return OutOfMemory("running");
}

absl::StatusOr<DeviceTensor> Executable::Allocate(
    ElementType element, absl::Span<const int64_t> dims) const {
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes, CheckedBytes(element, dims));
  DeviceTensor tensor = {
      element, {dims.begin(), dims.end()}, nullptr, impl_->memory()};
  if (bytes > 0) {
    GRAFT_ASSIGN_OR_RETURN(tensor.data, impl_->Allocate(bytes));
  }
  return tensor;
}

absl::StatusOr<DeviceTensor> Executable::ToDevice(
    const TensorView& host_data) const {
  GRAFT_ASSIGN_OR_RETURN(DeviceTensor copy,
                         Allocate(host_data.element, host_data.dims));
  GRAFT_RETURN_IF_ERROR(CopyView(*impl_, copy.view(), host_data));
  return copy;
}

absl::StatusOr<Tensor> Executable::ToHost(const TensorView& data) const {
  GRAFT_ASSIGN_OR_RETURN(Tensor copy,
                         Tensor::Allocate(data.element, data.dims));
  GRAFT_RETURN_IF_ERROR(CopyView(*impl_, copy.view(), data));
  return copy;
}

absl::StatusOr<absl::uint128> Executable::rng_state() const {
  GRAFT_ASSIGN_OR_RETURN(const Tensor state, impl_->ReadGlobal(kRngStateName));
  return static_cast<absl::uint128>(state.GetInteger(0));
}

absl::Status Executable::set_rng_state(absl::uint128 counter) {
  return impl_->WriteGlobal(
      kRngStateName, Tensor::IntegerScalar(ElementType::kI128,
                                           static_cast<absl::int128>(counter)));
}

}  // namespace graft
