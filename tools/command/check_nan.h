// `graft run --check-nan`.

#ifndef GRAFT_TOOLS_COMMAND_CHECK_NAN_H_
#define GRAFT_TOOLS_COMMAND_CHECK_NAN_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"
#include "graft/ir/tensor.h"
#include "tools/command/rng_file.h"

namespace graft::command {

// `results` are a backend's, from the last of `calls` calls that began at
// `rng`. If one holds a NaN, the error says where that came from. Otherwise
// this returns a note on the first NaN that came to nothing, if there was one.
absl::StatusOr<std::string> CheckNan(const Module& module,
                                     absl::Span<const Tensor> inputs,
                                     absl::Span<const Tensor> results,
                                     const RngCheckpoint& rng, int64_t calls);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_CHECK_NAN_H_
