#include "graft/backends/cuda/nvrtc.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "graft/backends/compiler_log.h"
#include "graft/backends/cuda/archs.h"
#include "graft/backends/cuda/library.h"
#include "graft/backends/kernel_cache.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// clang-format off
#define GRAFT_NVRTC_FUNCTIONS(X)                                               \
  X(nvrtcCompileProgram) X(nvrtcCreateProgram) X(nvrtcDestroyProgram)          \
  X(nvrtcGetCUBIN) X(nvrtcGetCUBINSize) X(nvrtcGetErrorString)                 \
  X(nvrtcGetNumSupportedArchs) X(nvrtcGetProgramLog) X(nvrtcGetProgramLogSize) \
  X(nvrtcGetPTX) X(nvrtcGetPTXSize) X(nvrtcGetSupportedArchs) X(nvrtcVersion)
// clang-format on

struct Nvrtc {
  GRAFT_CUDA_FUNCTIONS(GRAFT_NVRTC_FUNCTIONS)
};

enum class Output : uint8_t { kPtx, kCubin, kLog };

absl::Status Check(const Nvrtc& nvrtc, nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return Internal("NVRTC failed: ", nvrtc.nvrtcGetErrorString(result));
}

std::filesystem::path PathOf(const Nvrtc& nvrtc) {
  Dl_info info = {};
  dladdr(reinterpret_cast<void*>(nvrtc.nvrtcVersion), &info);
  std::error_code error;
  return std::filesystem::canonical(
      info.dli_fname != nullptr ? info.dli_fname : "", error);
}

std::string VersionOf(const Nvrtc& nvrtc) {
  int major = 0;
  int minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  return absl::StrCat(major, ".", minor);
}

// The version alone would not tell an update, or a stand-in, from the original.
std::string IdentityOf(const Nvrtc& nvrtc) {
  const std::filesystem::path path = PathOf(nvrtc);
  std::error_code error;
  return absl::StrCat(VersionOf(nvrtc), " ", path.string(), " ",
                      std::filesystem::file_size(path, error));
}

// NVRTC opens this library by its bare name, which fails if the toolkit is not
// on the loader's path. If it is missing, NVRTC's log says so.
void PreloadBuiltins(const Nvrtc& nvrtc) {
  [[maybe_unused]] static const auto* const builtins =
      new absl::StatusOr<SharedLibrary>(
          SharedLibrary::Open(PathOf(nvrtc).replace_filename(
              "libnvrtc-builtins.so." + VersionOf(nvrtc))));
}

absl::StatusOr<const Nvrtc*> OpenNvrtc() {
  constexpr int kMajor = CUDA_VERSION / 1000;
  return OpenOnce<Nvrtc>(absl::StrCat("libnvrtc.so.", kMajor),
                         absl::StrCat("NVRTC from CUDA Toolkit ", kMajor));
}

// In ascending order, with 90 for sm_90.
absl::StatusOr<std::vector<int>> KnownArchs(const Nvrtc& nvrtc) {
  int count = 0;
  GRAFT_RETURN_IF_ERROR(Check(nvrtc, nvrtc.nvrtcGetNumSupportedArchs(&count)));
  std::vector<int> numbers(count);
  GRAFT_RETURN_IF_ERROR(
      Check(nvrtc, nvrtc.nvrtcGetSupportedArchs(numbers.data())));
  return numbers;
}

absl::Status CheckArch(const Nvrtc& nvrtc, absl::string_view arch,
                       Output output) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int> numbers, KnownArchs(nvrtc));
  for (const int number : numbers) {
    if (arch == absl::StrCat("sm_", number) ||
        (output == Output::kPtx && arch == absl::StrCat("compute_", number))) {
      return absl::OkStatus();
    }
  }
  return Invalid("NVRTC ", VersionOf(nvrtc), " has no architecture '", arch,
                 "'; it has sm_", absl::StrJoin(numbers, ", sm_"));
}

absl::StatusOr<std::string> Read(const Nvrtc& nvrtc, nvrtcProgram program,
                                 Output output) {
  const auto [get_size, get] =
      output == Output::kPtx
          ? std::pair(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
      : output == Output::kCubin
          ? std::pair(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
          : std::pair(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
  size_t size = 0;
  GRAFT_RETURN_IF_ERROR(Check(nvrtc, get_size(program, &size)));
  std::string bytes(size, '\0');
  GRAFT_RETURN_IF_ERROR(Check(nvrtc, get(program, bytes.data())));
  // The size of text counts its terminator.
  if (output != Output::kCubin && size > 0) bytes.pop_back();
  return bytes;
}

absl::StatusOr<std::string> RunNvrtc(const Nvrtc& nvrtc,
                                     const std::string& source,
                                     absl::Span<const char* const> options,
                                     Output output) {
  PreloadBuiltins(nvrtc);
  nvrtcProgram program = nullptr;
  GRAFT_RETURN_IF_ERROR(Check(
      nvrtc, nvrtc.nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0,
                                      nullptr, nullptr)));
  const absl::Cleanup destroy = [&] { nvrtc.nvrtcDestroyProgram(&program); };
  const absl::Status compiled = Check(
      nvrtc, nvrtc.nvrtcCompileProgram(
                 program, static_cast<int>(options.size()), options.data()));
  if (compiled.ok()) return Read(nvrtc, program, output);
  return Internal(compiled.message(),
                  QuoteLog(Read(nvrtc, program, Output::kLog).value_or("")));
}

absl::StatusOr<std::string> Compile(const std::string& source,
                                    absl::string_view arch, Output output) {
  GRAFT_ASSIGN_OR_RETURN(const Nvrtc* nvrtc, OpenNvrtc());
  GRAFT_RETURN_IF_ERROR(CheckArch(*nvrtc, arch, output));
  const std::string arch_option = absl::StrCat("--gpu-architecture=", arch);
  // NVRTC's own cache would start the driver, and drop the report of ptxas.
  const char* const options[] = {
      arch_option.c_str(),  "--std=c++17",
      "--fmad=false",       "--device-int128",
      "--minimal",          "--no-cache",
      "--disable-warnings", "--ptxas-options=--verbose"};
  return CachedCompile(
      {source, absl::StrJoin(options, " "), IdentityOf(*nvrtc),
       absl::StrCat(static_cast<int>(output))},
      [&] { return RunNvrtc(*nvrtc, source, options, output); });
}

// The 12 in "..., 12 registers, ...", or 0 if the line has no such `unit`.
int NumberBefore(absl::string_view unit, absl::string_view line) {
  const size_t end = line.find(unit);
  if (end == absl::string_view::npos) return 0;
  line = line.substr(0, end);
  int number = 0;
  return absl::SimpleAtoi(line.substr(line.rfind(' ') + 1), &number) ? number
                                                                     : 0;
}

}  // namespace

absl::StatusOr<std::string> CompileCuda(const std::string& source,
                                        absl::string_view arch, CodeForm form) {
  if (form == CodeForm::kSource) return source;
  return Compile(source, arch,
                 form == CodeForm::kPtx ? Output::kPtx : Output::kCubin);
}

absl::StatusOr<std::string> NvrtcIdentity() {
  GRAFT_ASSIGN_OR_RETURN(const Nvrtc* nvrtc, OpenNvrtc());
  return IdentityOf(*nvrtc);
}

absl::StatusOr<std::string> NearestCudaArch(absl::string_view gpu) {
  GRAFT_ASSIGN_OR_RETURN(const Nvrtc* nvrtc, OpenNvrtc());
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int> numbers, KnownArchs(*nvrtc));
  const int capability = CudaArch::Parse(gpu).capability;
  std::string nearest(gpu);
  for (const int number : numbers) {
    if (number > capability) break;
    nearest = absl::StrCat(number == capability ? "sm_" : "compute_", number);
  }
  return nearest;
}

absl::StatusOr<std::vector<KernelResources>> CudaKernelResources(
    const std::string& source, absl::string_view arch) {
  GRAFT_ASSIGN_OR_RETURN(const std::string log,
                         Compile(source, arch, Output::kLog));
  std::vector<KernelResources> kernels;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    if (absl::StrContains(line, "Compiling entry function '")) {
      const std::vector<std::string> quoted = absl::StrSplit(line, '\'');
      kernels.push_back({.name = quoted[1]});
    } else if (!kernels.empty()) {
      // Sums take in the functions that the kernel calls, which follow it.
      KernelResources& kernel = kernels.back();
      kernel.registers += NumberBefore(" registers", line);
      kernel.stack_bytes += NumberBefore(" bytes stack frame", line);
      kernel.spill_bytes += NumberBefore(" bytes spill stores", line) +
                            NumberBefore(" bytes spill loads", line);
      kernel.shared_bytes += NumberBefore(" bytes smem", line);
    }
  }
  std::sort(kernels.begin(), kernels.end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  return kernels;
}

}  // namespace graft
