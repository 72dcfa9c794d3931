#include "tests/fuzzers/seeds.h"

#include <cstdint>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "graft/backends/compiled_file_codec.h"
#include "graft/backends/digest.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/status.h"

namespace graft::fuzzers {
namespace {

using Seeds = std::vector<std::string>;

// The contents of the files in a folder whose names start and end so.
Seeds Files(absl::string_view folder, absl::string_view start,
            absl::string_view end) {
  const std::set<std::filesystem::path> paths(
      std::filesystem::directory_iterator(
          absl::StrCat(GRAFT_SOURCE_DIR "/", folder)),
      {});
  Seeds files;
  for (const std::filesystem::path& path : paths) {
    const std::string name = path.filename();
    if (absl::StartsWith(name, start) && absl::EndsWith(name, end)) {
      files.push_back(ReadFile(path).value());
    }
  }
  return files;
}

Seeds Examples() { return Files("data/examples", "", ".json"); }

// Both sides of each test of a rewrite, which cover every stage.
Seeds RewriteTests() {
  Seeds programs;
  for (const std::string& file : Files("tests/rewrite/files", "", ".graft")) {
    for (absl::string_view part : absl::StrSplit(file, "\n--- ")) {
      part = part.substr(0, part.find("\n=== "));
      part.remove_prefix(part.find('\n') + 1);
      if (ParseText(part).ok()) programs.emplace_back(part);
    }
  }
  return programs;
}

const Module& SeedGraph() {
  static const auto* const module = new Module(ParseText(R"(
func @main(%x: f32[N, 300], %scale: f32[] = 2.0) -> (table) {
  require 1 <= N "no rows"
  %table = constant {value = f32[300] 1.5}
  return %table
})")
                                                   .value());
  return *module;
}

// Holds each kind of thing that a plan can, and need not make sense.
Plan SeedPlan() {
  const Index n = Index::Symbol("N");
  const Index size = 3 * n * Max(FloorDiv(n, 8), Mod(n, 5)) + 1;
  const Location at("f.json", 12, "node");
  const Tensor one = Tensor::RealScalar(ElementType::kC64, 1);
  const Tensor& table = SeedFingerprint().tensors.begin()->second;
  const Attributes attributes = {
      {"a", true},
      {"b", int64_t{-1}},
      {"c", std::string("text")},
      {"d", std::vector<int64_t>{1, 2}},
      {"e", Seeds{"x"}},
      {"f", n},
      {"g", std::vector<Index>{Index::Variable("i", 0, n)}},
      {"h", one}};
  return {
      .signature = Signature::Of(SeedGraph().main()),
      .buffers = {{Plan::Buffer::kConstant, table.type(), at, table},
                  {Plan::Buffer::kGlobal,
                   {ElementType::kI8, Shape::Unranked("s")}}},
      .instructions = {Plan::KernelCall{
                           0, size, n, {0, 1}, {n}, {Invalid("no")}, at},
                       Plan::LibraryCall{
                           Opcode::kAdd, ElementType::kF64, attributes, {1}},
                       Plan::Branch{{size - 2}, 3},
                       Plan::Control{Opcode::kWhile, n, {1}, {4, 4}}},
      .globals = {{"g", one}},
      .kernels = {{"kernel"}},
      .binaries = {"code"}};
}

}  // namespace

Seeds JsonSeeds() {
  Seeds seeds = Examples();
  for (const std::string& text : RewriteTests()) {
    seeds.push_back(PrintJson(ParseText(text).value()).value());
  }
  return seeds;
}

Seeds TextSeeds() {
  Seeds seeds = RewriteTests();
  for (const std::string& json : Examples()) {
    seeds.push_back(PrintText(ParseJson(json).value()));
  }
  return seeds;
}

Seeds StableHloSeeds() { return Files("tests/exports", "", ".mlir"); }

Seeds NpySeeds() {
  Seeds seeds;
  for (int i = 0; i < kNumElementTypes; ++i) {
    const auto element = static_cast<ElementType>(i);
    if (NumPyNameOf(element).empty()) continue;
    const std::vector<int64_t> dims(i % 4, 2 + i % 3);
    seeds.push_back(NpyOf(Tensor::Zeros(element, dims).value()));
    seeds.push_back(
        absl::StrReplaceAll(seeds.back(), {{"False", "True "}, {"<", ">"}}));
  }
  return seeds;
}

Seeds SafetensorsSeeds() {
  return {std::string("\2\0\0\0\0\0\0\0{}", 10),
          R"({"w":{"dtype":"BF16","shape":[2,1],"data_offsets":[0,4]}}1234)",
          R"({"__metadata__":{"format":"pt"},
          "b":{"dtype":"BOOL","shape":[3],"data_offsets":[8,11]},
          "\u00e9":{"dtype":"F64","shape":[],"data_offsets":[0,8]},
          "e":{"dtype":"I8","shape":[0,5],"data_offsets":[8,8]}}12345678abc)"};
}

Seeds CompiledSeeds() {
  const std::string plan = EncodePlan(SeedPlan(), SeedFingerprint());
  std::string file = EncodeCompiledFile(PrintJson(SeedGraph()).value(),
                                        {{"x86-64-v3", "hash", plan}});
  file.resize(file.size() - kDigestLength);
  return {file, plan, EncodePlan({}, {})};
}

Seeds FoundInputs(absl::string_view reader) {
  return Files("tests/fuzzers/found", absl::StrCat(reader, "-"), "");
}

const Fingerprint& SeedFingerprint() {
  static const auto* const fingerprint =
      new Fingerprint(Fingerprint::Of(SeedGraph()));
  return *fingerprint;
}

std::string NpyOf(const Tensor& tensor) {
  return EncodeNpyHeader(tensor).value().append(tensor.As<char>().data(),
                                                tensor.bytes());
}

}  // namespace graft::fuzzers
