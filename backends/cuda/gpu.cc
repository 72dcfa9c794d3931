#include "graft/backends/cuda/gpu.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

constexpr int kToolkitMajor = CUDA_VERSION / 1000;
constexpr int kLeastCapability = 75;

absl::Status Unusable(absl::string_view cause, absl::string_view mend) {
  return absl::FailedPreconditionError(
      absl::StrCat("the CUDA backend has no usable GPU: ", cause, "; ", mend,
                   ", or use --backend cpu"));
}

absl::Status StartDriver(const Driver& driver) {
  if (const absl::Status started = GRAFT_CU(driver, cuInit, 0); !started.ok()) {
    return Unusable(
        started.message(),
        "install an NVIDIA driver under which nvidia-smi lists one");
  }
  int version = 0;
  GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver, cuDriverGetVersion, &version));
  if (version / 1000 >= kToolkitMajor) return absl::OkStatus();
  return Unusable(
      absl::StrCat("the NVIDIA driver supports only CUDA ", version / 1000),
      absl::StrCat("install one for CUDA ", kToolkitMajor));
}

absl::StatusOr<CUdevice> ChooseDevice(const Driver& driver) {
  CUcontext current = nullptr;
  GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver, cuCtxGetCurrent, &current));
  CUdevice device = 0;
  GRAFT_RETURN_IF_ERROR(current != nullptr
                            ? GRAFT_CU(driver, cuCtxGetDevice, &device)
                            : GRAFT_CU(driver, cuDeviceGet, &device, 0));
  return device;
}

absl::StatusOr<int> CapabilityOf(const Driver& driver, CUdevice device) {
  int capability = 0;
  for (const CUdevice_attribute digits :
       {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}) {
    int value = 0;
    GRAFT_RETURN_IF_ERROR(
        GRAFT_CU(driver, cuDeviceGetAttribute, &value, digits, device));
    capability = capability * 10 + value;
  }
  if (capability >= kLeastCapability) return capability;
  return Unusable(absl::StrCat("this one is sm_", capability),
                  absl::StrCat("choose one of sm_", kLeastCapability,
                               " or later with CUDA_VISIBLE_DEVICES"));
}

}  // namespace

absl::Status Driver::Check(CUresult result, const char* function) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  return {result == CUDA_ERROR_OUT_OF_MEMORY
              ? absl::StatusCode::kResourceExhausted
              : absl::StatusCode::kInternal,
          absl::StrCat(function, " failed with ",
                       name != nullptr ? name : absl::StrCat(result), " (",
                       meaning != nullptr ? meaning : "unknown", ")")};
}

absl::StatusOr<const Driver*> OpenDriver() {
  return OpenOnce<Driver>(
      "libcuda.so.1",
      absl::StrCat("an NVIDIA GPU and a driver for CUDA ", kToolkitMajor));
}

absl::StatusOr<std::shared_ptr<const Gpu>> Gpu::Open() {
  GRAFT_ASSIGN_OR_RETURN(const Driver* driver, OpenDriver());
  GRAFT_RETURN_IF_ERROR(StartDriver(*driver));
  GRAFT_ASSIGN_OR_RETURN(const CUdevice device, ChooseDevice(*driver));
  GRAFT_ASSIGN_OR_RETURN(const int capability, CapabilityOf(*driver, device));
  CUcontext context = nullptr;
  GRAFT_RETURN_IF_ERROR(
      GRAFT_CU(*driver, cuDevicePrimaryCtxRetain, &context, device));
  return std::shared_ptr<const Gpu>(
      new Gpu(*driver, device, context, capability));
}

Gpu::~Gpu() { driver_.cuDevicePrimaryCtxRelease(device_); }

int Gpu::Ordinal() const {
  int ordinal = 0;
  CUdevice device = 0;
  while (driver_.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS &&
         device != device_)
    ++ordinal;
  return ordinal;
}

absl::Status Gpu::InContext(absl::FunctionRef<absl::Status()> work) const {
  CUcontext current = nullptr;
  GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver_, cuCtxGetCurrent, &current));
  if (current == context_) return work();
  GRAFT_RETURN_IF_ERROR(GRAFT_CU(driver_, cuCtxPushCurrent, context_));
  const absl::Cleanup restore = [&] { driver_.cuCtxPopCurrent(&current); };
  return work();
}

void Gpu::CleanUp(absl::FunctionRef<void()> work) const {
  InContext([&] {
    work();
    return absl::OkStatus();
  }).IgnoreError();
}

absl::StatusOr<std::shared_ptr<void>> Gpu::Allocate(int64_t bytes) const {
  CUdeviceptr address = 0;
  // The driver refuses an empty allocation.
  const absl::Status allocated = InContext([&] {
    return GRAFT_CU(driver_, cuMemAlloc, &address, std::max<int64_t>(bytes, 1));
  });
  if (!allocated.ok()) {
    return WithContext(allocated, absl::StrCat("can't allocate ", bytes,
                                               " bytes of GPU memory"));
  }
  return std::shared_ptr<void>(
      reinterpret_cast<void*>(address), [gpu = shared_from_this()](void* data) {
        gpu->CleanUp([&] { gpu->driver_.cuMemFree(AddressOf(data)); });
      });
}

}  // namespace graft
