// The file of --save-rng and --load-rng: an archive of u64 arrays, with the
// format's version in `graft_rng`, then `seed`, and `counter`, high word first.

#ifndef GRAFT_TOOLS_COMMAND_RNG_FILE_H_
#define GRAFT_TOOLS_COMMAND_RNG_FILE_H_

#include <cstdint>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"

namespace graft::command {

struct RngCheckpoint {
  uint64_t seed;
  absl::uint128 counter;
};

absl::StatusOr<RngCheckpoint> ReadRngFile(const std::string& path);
absl::Status WriteRngFile(const std::string& path,
                          const RngCheckpoint& checkpoint);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_RNG_FILE_H_
