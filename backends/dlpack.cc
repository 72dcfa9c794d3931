#include "graft/backends/dlpack.h"

#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_join.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// DLPack's kDLBool, which Debian's header, of version 0.6, lacks.
constexpr uint8_t kBoolCode = 6;

using ViewList = absl::InlinedVector<TensorView, 16>;

DLDataType DataTypeOf(ElementType element) {
  uint8_t code = kBoolCode;
  if (IsSigned(element)) code = kDLInt;
  if (IsUnsigned(element)) code = kDLUInt;
  if (IsFloat(element)) code = kDLFloat;
  if (IsComplex(element)) code = kDLComplex;
  if (element == ElementType::kBF16) code = kDLBfloat;
  return {code, static_cast<uint8_t>(8 * ByteWidth(element)), 1};
}

absl::StatusOr<ElementType> ElementOf(DLDataType type) {
  for (int i = 0; i < kNumElementTypes; ++i) {
    const auto element = static_cast<ElementType>(i);
    const DLDataType own = DataTypeOf(element);
    if (own.code == type.code && own.bits == type.bits && type.lanes == 1 &&
        element != ElementType::kI128) {
      return element;
    }
  }
  return Invalid("Graft has no element type for DLPack's code ", type.code,
                 " with ", type.bits, " bits and ", type.lanes, " lanes");
}

absl::StatusOr<MemoryKind> MemoryOf(DLDevice place, const DeviceInfo& device) {
  switch (place.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
      return MemoryKind::kHost;
    case kDLCUDAManaged:  // Every processor can reach it.
      return device.memory;
    case kDLCUDA:
      if (device.memory == MemoryKind::kDevice &&
          device.ordinal == place.device_id) {
        return MemoryKind::kDevice;
      }
      return Invalid("it is on GPU ", place.device_id,
                     ", but the program runs on ",
                     device.memory == MemoryKind::kHost
                         ? "the host"
                         : absl::StrCat("GPU ", device.ordinal));
    default:
      return Invalid("DLPack's device type ", place.device_type,
                     " is neither the host nor CUDA");
  }
}

// No step is ever taken along an axis of size 1, so its stride is free.
bool IsRowMajor(const DLTensor& tensor) {
  int64_t dense = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != dense) return false;
    dense *= tensor.shape[axis];
  }
  return true;
}

absl::StatusOr<ViewList> ViewsOf(absl::Span<const DLTensor> tensors,
                                 const DeviceInfo& device, const char* noun) {
  ViewList views;
  for (const DLTensor& tensor : tensors) {
    const absl::StatusOr<TensorView> view = FromDLPack(tensor, device);
    if (!view.ok()) {
      return WithContext(view.status(), absl::StrCat(noun, " ", views.size()));
    }
    views.push_back(*view);
  }
  return views;
}

}  // namespace

absl::StatusOr<TensorView> FromDLPack(const DLTensor& tensor,
                                      const DeviceInfo& device) {
  GRAFT_ASSIGN_OR_RETURN(const ElementType element, ElementOf(tensor.dtype));
  GRAFT_ASSIGN_OR_RETURN(const MemoryKind memory,
                         MemoryOf(tensor.device, device));
  if (tensor.ndim < 0 || tensor.ndim > kMaxRank) {
    return Invalid("its rank is ", tensor.ndim, ", not from 0 to ", kMaxRank);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    return Invalid("its shape is null");
  }
  const absl::Span<const int64_t> dims(tensor.shape, tensor.ndim);
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes, CheckedBytes(element, dims));
  if (bytes > 0 && tensor.strides != nullptr && !IsRowMajor(tensor)) {
    return Invalid(
        "its strides [",
        absl::StrJoin(tensor.strides, tensor.strides + tensor.ndim, ", "),
        "] are not dense and row-major; pass a contiguous copy");
  }
  auto* const data = static_cast<std::byte*>(tensor.data);
  return TensorView{element, dims,
                    data != nullptr ? data + tensor.byte_offset : data, memory};
}

absl::StatusOr<DLPackTensor> ToDLPack(DeviceTensor tensor,
                                      const DeviceInfo& device) {
  struct Owner {
    DeviceTensor tensor;
    std::vector<int64_t> strides;
    DLManagedTensor managed;
  };
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(tensor.element, tensor.dims));
  const auto rank = static_cast<int>(tensor.dims.size());
  std::vector<int64_t> strides(rank, 1);
  for (int axis = rank - 1; axis > 0 && bytes > 0; --axis) {
    strides[axis - 1] = strides[axis] * tensor.dims[axis];
  }
  const DLTensor description = {
      .data = tensor.data.get(),
      .device = tensor.memory == MemoryKind::kHost
                    ? DLDevice{kDLCPU, 0}
                    : DLDevice{kDLCUDA, device.ordinal},
      .ndim = rank,
      .dtype = DataTypeOf(tensor.element)};
  auto* const owner =
      new Owner{std::move(tensor), std::move(strides), {description}};
  owner->managed.dl_tensor.shape = owner->tensor.dims.data();
  owner->managed.dl_tensor.strides = owner->strides.data();
  owner->managed.manager_ctx = owner;
  owner->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<Owner*>(self->manager_ctx);
  };
  return DLPackTensor(&owner->managed);
}

absl::Status RunDLPack(const Executable& executable,
                       absl::Span<const DLTensor> inputs,
                       absl::Span<const DLTensor> outputs,
                       const RunOptions& options) {
  const DeviceInfo device = executable.device();
  GRAFT_ASSIGN_OR_RETURN(const ViewList in, ViewsOf(inputs, device, "input"));
  GRAFT_ASSIGN_OR_RETURN(const ViewList out,
                         ViewsOf(outputs, device, "output"));
  return executable.Run(in, out, options);
}

absl::StatusOr<std::vector<DLPackTensor>> RunDLPack(
    const Executable& executable, absl::Span<const DLTensor> inputs) {
  const DeviceInfo device = executable.device();
  GRAFT_ASSIGN_OR_RETURN(const ViewList in, ViewsOf(inputs, device, "input"));
  GRAFT_ASSIGN_OR_RETURN(const auto shapes, executable.OutputShapes(in));
  std::vector<DLPackTensor> results;
  std::vector<DLTensor> outputs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const ElementType element = executable.signature().outputs[i].type.element;
    GRAFT_ASSIGN_OR_RETURN(DeviceTensor tensor,
                           executable.Allocate(element, shapes[i]));
    GRAFT_ASSIGN_OR_RETURN(results.emplace_back(),
                           ToDLPack(std::move(tensor), device));
    outputs.push_back(results.back()->dl_tensor);
  }
  GRAFT_RETURN_IF_ERROR(RunDLPack(executable, inputs, outputs));
  return results;
}

}  // namespace graft
