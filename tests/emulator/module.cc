#include "tests/emulator/module.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/backends/cpu/compiler.h"
#include "tests/emulator/cubin.h"
#include "tests/emulator/error.h"

namespace graft {

// The text of hardware.h and kernel.prelude.h.
absl::string_view EmulatorPrelude();

namespace emulator {
namespace {

// Unoptimised code compiles fastest, and keeps one call for each instruction
// that the source spells.
constexpr absl::string_view kFlags =
    "-O0 -fno-omit-frame-pointer -funwind-tables -fvisibility=hidden";

// Reads `GRAFT_KERNEL(threads) name(parameters) {`.
std::optional<Kernel> ParseSignature(absl::string_view line) {
  line = absl::StripLeadingAsciiWhitespace(line);
  if (!absl::ConsumePrefix(&line, "GRAFT_KERNEL(")) return std::nullopt;
  const std::vector<absl::string_view> parts =
      absl::StrSplit(line, absl::ByAnyChar("()"));
  Kernel kernel;
  if (parts.size() < 4 || !absl::SimpleAtoi(parts[0], &kernel.max_threads)) {
    return std::nullopt;
  }
  kernel.name = std::string(absl::StripAsciiWhitespace(parts[1]));
  const auto commas = std::count(parts[2].begin(), parts[2].end(), ',');
  kernel.parameters = parts[2].empty() ? 0 : static_cast<int>(commas) + 1;
  return kernel;
}

std::string EntryName(const Kernel& kernel) { return "enter_" + kernel.name; }

std::string EntrySource(const Kernel& kernel) {
  std::string arguments;
  for (int i = 0; i < kernel.parameters; ++i) {
    absl::StrAppend(&arguments, i == 0 ? "" : ", ", "KernelArgument{a[", i,
                    "]}");
  }
  return absl::StrCat(
      "extern \"C\" __attribute__((visibility(\"default\"))) void ",
      EntryName(kernel),
      "(graft::emulator::Hardware* h, void* const* a) {\n"
      "  using namespace graft_kernel;\n"
      "  (hardware = h)->EnterKernel(__builtin_frame_address(0));\n"
      "  graft_kernel::",
      kernel.name, "(", arguments, ");\n}\n");
}

absl::Status Compile(const std::string& text, std::vector<Kernel>& kernels) {
  std::string source = absl::StrCat(EmulatorPrelude(), text, "\n");
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (std::optional<Kernel> kernel = ParseSignature(line)) {
      source += EntrySource(*kernel);
      kernels.push_back(*std::move(kernel));
    }
  }
  GRAFT_ASSIGN_OR_RETURN(SharedLibrary library, CompileForCpu(source, kFlags));
  const auto code = std::make_shared<SharedLibrary>(std::move(library));
  for (Kernel& kernel : kernels) {
    GRAFT_RETURN_IF_ERROR(code->Find(EntryName(kernel).c_str(), kernel.entry));
    kernel.code = code;
  }
  return absl::OkStatus();
}

}  // namespace

CUresult LoadKernels(const void* cubin, std::vector<Kernel>& kernels) {
  const std::optional<CubinSource> source =
      AttachedSource(static_cast<const char*>(cubin));
  if (!source) {
    return Fail(CUDA_ERROR_INVALID_IMAGE,
                "the image is not a cubin from the emulator's NVRTC");
  }
  constexpr int kCapability = 10 * kCapabilityMajor + kCapabilityMinor;
  absl::string_view arch = source->arch;
  int least = 0;
  const bool runs_here =
      absl::ConsumePrefix(&arch, "compute_")
          ? absl::SimpleAtoi(arch, &least) && least <= kCapability
          : arch == absl::StrCat("sm_", kCapability);
  if (!runs_here) {
    return Fail(CUDA_ERROR_NO_BINARY_FOR_GPU,
                "the cubin is for another architecture: " + source->arch);
  }
  const absl::Status compiled = Compile(source->text, kernels);
  if (compiled.ok()) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_INVALID_IMAGE, std::string(compiled.message()));
}

}  // namespace emulator
}  // namespace graft
