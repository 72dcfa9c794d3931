// The on-disk cache of compiled kernels and whole plans, for every target.

#ifndef GRAFT_BACKENDS_KERNEL_CACHE_H_
#define GRAFT_BACKENDS_KERNEL_CACHE_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft {

// Past this size the entries that were used longest ago are dropped.
inline constexpr int64_t kMaxKernelCacheBytes = int64_t{512} << 20;

// Returns the bytes that `compile` gives, or gave earlier for the same key. The
// key must hold all that they depend on: source, flags, compiler, architecture.
//
// Entries lie in the folder "kernels" of $GRAFT_CACHE_DIR, or else of
// $XDG_CACHE_HOME/graft or ~/.cache/graft. If that folder can't be used, or
// another user could write to it, nothing is cached.
absl::StatusOr<std::string> CachedCompile(
    absl::Span<const absl::string_view> key_parts,
    absl::FunctionRef<absl::StatusOr<std::string>()> compile);

struct CacheUsage {
  std::string folder;
  int64_t entries = 0;
  int64_t bytes = 0;
};

// These two fail, and say why, if nothing can be cached.
absl::StatusOr<CacheUsage> MeasureKernelCache();
// Removes entries, and no other file. Other processes may be using the cache.
absl::Status ClearKernelCache();

}  // namespace graft

#endif  // GRAFT_BACKENDS_KERNEL_CACHE_H_
