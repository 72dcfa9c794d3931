#include "tests/fuzzers/readers.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "absl/strings/match.h"
#include "graft/backends/compiled_file.h"
#include "graft/backends/digest.h"
#include "graft/backends/plan_codec.h"
#include "graft/ir/formats/dot.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/formats/safetensors.h"
#include "graft/ir/formats/stablehlo.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"
#include "tests/fuzzers/seeds.h"

namespace graft::fuzzers {
namespace {

constexpr absl::string_view kFile = "fuzzed";

// A refusal blames the input, and says which file that is.
absl::StatusOr<bool> Refused(const absl::Status& error,
                             absl::string_view file) {
  if (absl::IsInternal(error) || !absl::StartsWith(error.message(), file)) {
    return Internal("a poor refusal: ", error.ToString());
  }
  return false;
}

// ---- Programs.

absl::Status CheckCopy(const absl::StatusOr<Module>& copy,
                       absl::string_view printed, absl::string_view text) {
  if (absl::IsResourceExhausted(copy.status())) return absl::OkStatus();
  const std::string read =
      copy.ok() ? PrintText(*copy) : copy.status().ToString();
  if (read == text) return absl::OkStatus();
  return Internal("this was printed:\n", printed, "and read back as:\n", read);
}

absl::Status CheckAsJson(const Module& module, absl::string_view text) {
  const absl::StatusOr<std::string> json = PrintJson(module);
  if (!json.ok()) {
    const bool is_not_unicode =
        absl::StrContains(json.status().message(), "UTF-8");
    return is_not_unicode ? absl::OkStatus() : json.status();
  }
  const absl::StatusOr<Module> copy = ParseJson(*json);
  absl::Status status = CheckCopy(copy, *json, text);
  // Only the text tells a loop's default steps and iterators from absent ones.
  if (!status.ok() && copy.ok() && absl::StrContains(text, "{variables = ") &&
      PrintJson(*copy) == json) {
    return absl::OkStatus();
  }
  return status;
}

absl::StatusOr<bool> CheckProgram(const absl::StatusOr<Module>& module) {
  if (!module.ok()) return Refused(module.status(), kFile);
  GRAFT_RETURN_IF_ERROR(Verify(*module));
  if (PrintDot(*module).empty()) return Internal("it has no picture");
  const std::string text = PrintText(*module);
  GRAFT_RETURN_IF_ERROR(CheckCopy(ParseText(text), text, text));
  GRAFT_RETURN_IF_ERROR(CheckAsJson(*module, text));
  return true;
}

absl::StatusOr<bool> CheckJson(absl::string_view bytes) {
  return CheckProgram(ParseJson(bytes, kFile));
}

absl::StatusOr<bool> CheckText(absl::string_view bytes) {
  return CheckProgram(ParseText(bytes, kFile));
}

absl::StatusOr<bool> CheckStableHlo(absl::string_view bytes) {
  if (!absl::StrContains(bytes, "check.")) {
    return CheckProgram(ParseStableHlo(bytes, kFile));
  }
  bool accepts_all = true;
  for (const TestProgram& test : ParseTestPrograms(bytes, kFile)) {
    GRAFT_ASSIGN_OR_RETURN(const bool accepts, CheckProgram(test.module));
    accepts_all &= accepts;
  }
  return accepts_all;
}

// ---- Data.

absl::Status CheckCopy(const Tensor& copy, const Tensor& tensor) {
  if (!(copy == tensor)) return Internal("a tensor was read back changed");
  const absl::Span<uint8_t> bytes = tensor.As<uint8_t>();
  if (tensor.element() == ElementType::kBool &&
      std::any_of(bytes.begin(), bytes.end(), [](int b) { return b > 1; })) {
    return Internal("a bool is neither 0 nor 1");
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> ParseNpy(absl::string_view bytes) {
  return DecodeNpy([&](void* to, int64_t size) -> absl::StatusOr<int64_t> {
    const size_t count = bytes.copy(static_cast<char*>(to), size);
    bytes.remove_prefix(count);
    return static_cast<int64_t>(count);
  });
}

absl::StatusOr<bool> CheckNpy(absl::string_view bytes) {
  const absl::StatusOr<Tensor> tensor = ParseNpy(bytes);
  if (!tensor.ok()) return Refused(tensor.status(), "");
  GRAFT_ASSIGN_OR_RETURN(const Tensor copy, ParseNpy(NpyOf(*tensor)));
  GRAFT_RETURN_IF_ERROR(CheckCopy(copy, *tensor));
  return true;
}

absl::StatusOr<bool> CheckSafetensorsFile(const std::string& path) {
  const auto members = ReadSafetensors(path);
  if (!members.ok()) return Refused(members.status(), path);
  GRAFT_RETURN_IF_ERROR(WriteSafetensors(path, *members));
  GRAFT_ASSIGN_OR_RETURN(const auto copies, ReadSafetensors(path));
  if (copies.size() != members->size()) return Internal("a tensor was lost");
  for (size_t i = 0; i < copies.size(); ++i) {
    if (copies[i].name != (*members)[i].name) return Internal("a name changed");
    GRAFT_RETURN_IF_ERROR(CheckCopy(copies[i].tensor, (*members)[i].tensor));
  }
  return true;
}

// An input that starts with its header gets the right length put before it.
absl::StatusOr<bool> CheckSafetensors(absl::string_view bytes) {
  std::string file(bytes);
  if (absl::StartsWith(bytes, "{")) {
    const uint64_t length = bytes.rfind('}') + 1;
    file.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  }
  const std::string path = std::filesystem::temp_directory_path() /
                           absl::StrCat("graft-fuzzed-", getpid());
  GRAFT_RETURN_IF_ERROR(WriteFile(path, file));
  absl::StatusOr<bool> accepts = CheckSafetensorsFile(path);
  std::filesystem::remove(path);
  return accepts;
}

// ---- Compiled files. Their machine code is never loaded.

absl::StatusOr<bool> CheckPlan(absl::string_view bytes,
                               const Fingerprint& graph) {
  const absl::StatusOr<Plan> plan = DecodePlan(bytes, graph);
  if (!plan.ok()) return Refused(plan.status(), "");
  const std::string encoded = EncodePlan(*plan, graph);
  GRAFT_ASSIGN_OR_RETURN(const Plan copy, DecodePlan(encoded, graph));
  if (EncodePlan(copy, graph) != encoded) return Internal("the plan changed");
  return true;
}

// An input is a file without its checksum, which is made to fit, or else a plan
// alone, which can then grow and shrink.
absl::StatusOr<bool> CheckCompiled(absl::string_view bytes) {
  if (!IsCompiledFile(bytes)) return CheckPlan(bytes, SeedFingerprint());
  const absl::StatusOr<CompiledFile> file =
      CompiledFile::Parse(absl::StrCat(bytes, Digest({bytes})), kFile);
  if (!file.ok()) return Refused(file.status(), kFile);
  GRAFT_RETURN_IF_ERROR(Verify(file->graph));
  const Fingerprint graph = Fingerprint::Of(file->graph);
  bool accepts_all = true;
  for (const CompiledFile::Code& code : file->code) {
    GRAFT_ASSIGN_OR_RETURN(const bool accepts, CheckPlan(code.plan, graph));
    accepts_all &= accepts;
  }
  return accepts_all;
}

constexpr Reader kReaders[] = {
    {"json", true, CheckJson, JsonSeeds},
    {"text", true, CheckText, TextSeeds},
    {"stablehlo", true, CheckStableHlo, StableHloSeeds},
    {"npy", true, CheckNpy, NpySeeds},
    {"safetensors", true, CheckSafetensors, SafetensorsSeeds},
    {"compiled", false, CheckCompiled, CompiledSeeds},
};

}  // namespace

absl::Span<const Reader> Readers() { return kReaders; }

}  // namespace graft::fuzzers
