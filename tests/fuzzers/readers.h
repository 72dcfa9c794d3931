// Each reader of files, with what must hold for any bytes that it is given.

#ifndef GRAFT_TESTS_FUZZERS_READERS_H_
#define GRAFT_TESTS_FUZZERS_READERS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft::fuzzers {

struct Reader {
  absl::string_view name;
  bool reads_text;
  // Whether the reader accepts the bytes. An error is a fault in Graft.
  absl::StatusOr<bool> (*check)(absl::string_view bytes);
  // Inputs that it accepts.
  std::vector<std::string> (*seeds)();
};

absl::Span<const Reader> Readers();

}  // namespace graft::fuzzers

#endif  // GRAFT_TESTS_FUZZERS_READERS_H_
