#include "graft/backends/arguments.h"

#include <algorithm>

#include "graft/ir/status.h"

namespace graft {
namespace {

absl::Status CheckOutput(const Port& port, const Sizes& sizes,
                         const TensorView& view) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> dims,
                         sizes.DimsOf(port.type.shape));
  if (view.element == port.type.element && view.dims == dims) {
    return absl::OkStatus();
  }
  return Invalid("it is ",
                 Type{port.type.element, Shape::Static(dims)}.ToString(),
                 " for these inputs, but its view is ",
                 Type{view.element, Shape::Static(view.dims)}.ToString());
}

}  // namespace

absl::Status CheckData(const TensorView& view, int64_t bytes,
                       MemoryKind memory) {
  if (view.memory == MemoryKind::kDevice && memory == MemoryKind::kHost) {
    return Invalid("it is device memory, but this backend runs on the host");
  }
  if (bytes == 0) return absl::OkStatus();
  if (view.data == nullptr) return Invalid("its data pointer is null");
  const uintptr_t alignment = ByteWidth(RealPartOf(view.element));
  if ((reinterpret_cast<uintptr_t>(view.data) & (alignment - 1)) != 0) {
    return Invalid("its data is not aligned to ", alignment, " bytes");
  }
  return absl::OkStatus();
}

absl::StatusOr<Arguments> Arguments::Bind(const Signature& signature,
                                          const Views& views) {
  Arguments arguments;
  arguments.signature_ = &signature;
  GRAFT_ASSIGN_OR_RETURN(arguments.sizes_, signature.Bind(views.inputs));
  if (views.outputs.size() != signature.outputs.size()) {
    return Invalid("the program has ", signature.outputs.size(),
                   " outputs, but the call has views for ",
                   views.outputs.size());
  }
  for (size_t i = 0; i < views.size(); ++i) {
    const TensorView& view = views[i];
    const absl::StatusOr<int64_t> bytes = CheckedBytes(view.element, view.dims);
    absl::Status status = bytes.status();
    if (status.ok() && i >= views.inputs.size()) {
      status = CheckOutput(signature.outputs[i - views.inputs.size()],
                           arguments.sizes_, view);
    }
    if (!status.ok()) return WithContext(status, arguments.Describe(i));
    arguments.bound_.push_back(
        {view.element, {view.dims.begin(), view.dims.end()}, *bytes});
  }
  arguments.starts_.reserve(views.size());
  return arguments;
}

bool Arguments::HaveShapesOf(const Views& views) const {
  if (views.size() != bound_.size() ||
      views.inputs.size() != signature_->inputs.size()) {
    return false;
  }
  for (size_t i = 0; i < bound_.size(); ++i) {
    if (views[i].element != bound_[i].element ||
        views[i].dims != bound_[i].dims) {
      return false;
    }
  }
  return true;
}

absl::Status Arguments::CheckMemory(const Views& views, MemoryKind memory) {
  for (size_t i = 0; i < views.size(); ++i) {
    const absl::Status status = CheckData(views[i], bytes(i), memory);
    if (!status.ok()) return WithContext(status, Describe(i));
  }
  GRAFT_RETURN_IF_ERROR(CheckOverlap(views, MemoryKind::kHost));
  return CheckOverlap(views, MemoryKind::kDevice);
}

absl::Status Arguments::CheckOverlap(const Views& views, MemoryKind memory) {
  starts_.clear();
  for (size_t i = 0; i < views.size(); ++i) {
    if (views[i].memory == memory && bytes(i) > 0) {
      starts_.emplace_back(reinterpret_cast<uintptr_t>(views[i].data), i);
    }
  }
  std::sort(starts_.begin(), starts_.end());
  // Inputs may overlap, so each view is tested against the one that reaches
  // farthest. If that is an output, it is also the one just before.
  uintptr_t reach = 0;
  size_t farthest = 0;
  for (const auto& [start, view] : starts_) {
    if (start < reach && std::max(view, farthest) >= views.inputs.size()) {
      return Invalid(Describe(std::max(view, farthest)), " overlaps ",
                     Describe(std::min(view, farthest)),
                     "; each output needs memory of its own");
    }
    if (start + bytes(view) > reach) {
      reach = start + bytes(view);
      farthest = view;
    }
  }
  return absl::OkStatus();
}

std::string Arguments::Describe(size_t view) const {
  const bool is_input = view < signature_->inputs.size();
  const size_t position = is_input ? view : view - signature_->inputs.size();
  const std::string& name =
      (is_input ? signature_->inputs : signature_->outputs)[position].name;
  return absl::StrCat(
      is_input ? "input " : "output ",
      name.empty() ? absl::StrCat(position) : absl::StrCat("'", name, "'"));
}

}  // namespace graft
