// libFuzzer's entry points, for the reader that $GRAFT_FUZZ_READER names.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "graft/ir/formats/file.h"
#include "tests/fuzzers/readers.h"
#include "tests/fuzzers/seeds.h"

namespace graft::fuzzers {
namespace {

const Reader& ChosenReader() {
  const auto name = absl::NullSafeStringView(std::getenv("GRAFT_FUZZ_READER"));
  for (const Reader& reader : Readers()) {
    if (reader.name == name) return reader;
  }
  std::cerr << "the reader must be one of:";
  for (const Reader& reader : Readers()) std::cerr << " " << reader.name;
  std::cerr << "\n";
  std::exit(2);
}

void AbortOnError(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status.message() << "\n";
  std::abort();
}

void WriteSeeds(absl::string_view folder) {
  const Reader& reader = ChosenReader();
  int count = 0;
  for (const auto& seeds : {reader.seeds(), FoundInputs(reader.name)}) {
    for (const std::string& seed : seeds) {
      AbortOnError(WriteFile(absl::StrCat(folder, "/seed-", count++), seed));
    }
  }
}

using Pieces = std::vector<absl::string_view>;

// The longest runs of characters for which `belongs` holds.
Pieces RunsOf(absl::string_view text, bool (*belongs)(unsigned char)) {
  Pieces runs;
  for (const char* at = text.begin();
       (at = std::find_if(at, text.end(), belongs)) != text.end();) {
    at += runs.emplace_back(at, std::find_if_not(at, text.end(), belongs) - at)
              .size();
  }
  return runs;
}

bool IsInWord(unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsInLine(unsigned char c) { return c != '\n'; }

// Replaces one number, word or line. Unlike most changes to bytes, this leaves
// the syntax whole, and so reaches the checks behind it.
std::string ReplacePiece(absl::string_view text, unsigned seed) {
  constexpr absl::string_view kNumbers[] = {"0",
                                            "1",
                                            "2",
                                            "3",
                                            "-1",
                                            "64",
                                            "65",
                                            "2147483648",
                                            "4294967297",
                                            "70368744177664",
                                            "4611686018427387904",
                                            "9223372036854775807",
                                            "-9223372036854775808",
                                            "N",
                                            "?"};
  std::mt19937 random(seed);
  const int kind = random() % 3;
  const Pieces pieces = RunsOf(text, kind == 0   ? absl::ascii_isdigit
                                     : kind == 1 ? IsInWord
                                                 : IsInLine);
  if (pieces.empty()) return std::string(text);
  const absl::string_view old = pieces[random() % pieces.size()];
  const absl::string_view other = pieces[random() % pieces.size()];
  std::string made(kind == 0 ? kNumbers[random() % std::size(kNumbers)]
                             : other);
  if (random() % 8 == 0) made.clear();
  if (random() % 8 == 0) absl::StrAppend(&made, kind == 2 ? "\n" : ", ", old);
  return std::string(text).replace(old.data() - text.data(), old.size(), made);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);
void* __real_aligned_alloc(size_t alignment, size_t size);

// Tensors come from here. A few characters can ask for a large one, which would
// only slow the run, so the readers are told that memory has run out.
void* __wrap_aligned_alloc(size_t alignment, size_t size) {
  return size > 1 << 18 ? nullptr : __real_aligned_alloc(alignment, size);
}

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("GRAFT_FUZZ_SEEDS_TO"))
    WriteSeeds(folder);
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most,
                               unsigned seed) {
  if (!ChosenReader().reads_text || seed % 2 == 0)
    return LLVMFuzzerMutate(data, size, most);
  char* const text = reinterpret_cast<char*>(data);
  return ReplacePiece({text, size}, seed).copy(text, most);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  AbortOnError(ChosenReader()
                   .check({reinterpret_cast<const char*>(data), size})
                   .status());
  return 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace graft::fuzzers
