// `graft cache`.

#ifndef GRAFT_TOOLS_COMMAND_CACHE_H_
#define GRAFT_TOOLS_COMMAND_CACHE_H_

#include <cstdint>

#include "absl/status/status.h"

namespace graft::command {

inline constexpr char kCacheExamples[] = R"(Examples:
  graft cache
  graft cache clear

GRAFT_CACHE_DIR moves the cache.)";

enum class CacheAction : uint8_t { kSize, kClear };

absl::Status ManageCache(CacheAction action);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_CACHE_H_
