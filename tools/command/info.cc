// Each part of a backend is tried with a small program that needs it, so that
// the answer is what a real program would meet.

#include "tools/command/info.h"

#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "graft/backends/digest.h"
#include "graft/backends/emit.h"
#include "graft/backends/executable.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"
#include "tools/command/io.h"
#include "tools/command/printable.h"
#include "tools/command/progress.h"

namespace graft::command {
namespace {

constexpr absl::string_view kKernel = "%y = negate %x";
constexpr absl::string_view kMaths = "%y = cbrt %x";
constexpr absl::string_view kSolve = R"(%a = to_buffer %x
  %b = copy %x
  trsm %a, %b {left_side = true, lower = true, m = N, n = N, batch = 1}
  %y = to_tensor %b)";
constexpr absl::string_view kFactor = R"(%a = copy %x
  %info = alloc : buffer<i32[1]>
  potrf %a, %info {lower = true, n = N, batch = 1}
  %y = to_tensor %a)";

absl::StatusOr<Module> Probe(absl::string_view body) {
  return ParseText(absl::StrCat("func @main(%x: f32[N, N]) -> (y) {\n", body,
                                "\nreturn %y\n}"));
}

// Returns the description of the device.
absl::StatusOr<std::string> TryToRun(Backend backend, absl::string_view body) {
  GRAFT_ASSIGN_OR_RETURN(Module module, Probe(body));
  GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                         Compile(std::move(module), {.backend = backend}));
  const Tensor one = Tensor::RealScalar(ElementType::kF32, 1)
                         .Reinterpret(ElementType::kF32, {1, 1});
  GRAFT_RETURN_IF_ERROR(executable.Run({one.view()}).status());
  return executable.device().description;
}

absl::Status TryNvrtc() {
  GRAFT_ASSIGN_OR_RETURN(Module module, Probe(kKernel));
  return Emit(std::move(module),
              {.target = Backend::kCuda, .form = CodeForm::kPtx})
      .status();
}

std::string Line(absl::string_view part, const absl::Status& status,
                 absl::string_view use) {
  return absl::StrFormat(
      "%-11s%-5s%s\n", part, status.ok() ? "yes" : "no",
      absl::StrReplaceAll(status.ok() ? use : status.message(),
                          {{"\n", "\n                "}}));
}

std::string DescribeCpu() {
  const auto cpu = TryToRun(Backend::kCpu, kKernel);
  std::string text = Line("cpu", cpu.status(), cpu.value_or(""));
  if (!cpu.ok())
    return text + "                (compiled files need no compiler)\n";
  return text +
         Line("  SLEEF", TryToRun(Backend::kCpu, kMaths).status(),
              "for sin, cos, power and some other functions") +
         Line("  OpenBLAS", TryToRun(Backend::kCpu, kSolve).status(),
              "for large solves and factorisations");
}

std::string DescribeCuda() {
  const auto gpu = TryToRun(Backend::kCuda, kKernel);
  std::string text = Line("cuda", gpu.status(), gpu.value_or("")) +
                     Line("  NVRTC", TryNvrtc(), "compiles for GPUs");
  if (!gpu.ok()) return text;
  return text +
         Line("  cuBLAS", TryToRun(Backend::kCuda, kSolve).status(),
              "for large products and solves") +
         Line("  cuSOLVER", TryToRun(Backend::kCuda, kFactor).status(),
              "for large factorisations");
}

}  // namespace

absl::Status DescribeMachine() {
  Progress progress("trying each backend");
  GRAFT_RETURN_IF_ERROR(progress.Print(DescribeCpu()));
  GRAFT_RETURN_IF_ERROR(progress.Print(DescribeCuda()));
  const auto reference = TryToRun(Backend::kReference, kKernel);
  return progress.Print(
      Line("reference", reference.status(), reference.value_or("")));
}

absl::Status DescribeProgram(const std::string& file) {
  GRAFT_ASSIGN_OR_RETURN(const CompiledFile program, LoadWithCode(file));
  const Signature signature = Signature::Of(program.graph.main());
  std::string text;
  const auto list = [&](const char* noun, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      absl::StrAppend(&text, noun, Printable(port.name), ": ",
                      Printable(port.type.ToString()),
                      port.default_value ? ", with a default\n" : "\n");
    }
  };
  list("input    ", signature.inputs);
  list("output   ", signature.outputs);
  for (const Requirement& fact : signature.requirements) {
    absl::StrAppend(&text, "requires ", Printable(fact.ToString()), "\n");
  }
  for (const CompiledFile::Code& code : program.code) {
    absl::StrAppend(&text, "code     ", Printable(code.arch),
                    code.made_by == SourceDigest()
                        ? "\n"
                        : ", from another version of Graft\n");
  }
  return Print(text);
}

}  // namespace graft::command
