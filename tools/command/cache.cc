#include "tools/command/cache.h"

#include "absl/strings/str_format.h"
#include "graft/backends/kernel_cache.h"
#include "graft/ir/status.h"
#include "tools/command/io.h"

namespace graft::command {

absl::Status ManageCache(CacheAction action) {
  GRAFT_ASSIGN_OR_RETURN(const CacheUsage usage, MeasureKernelCache());
  const double mebibytes = static_cast<double>(usage.bytes) / (1 << 20);
  if (action == CacheAction::kClear) {
    GRAFT_RETURN_IF_ERROR(ClearKernelCache());
    return Print(absl::StrFormat("removed %d entries, %.1f MiB, from %s\n",
                                 usage.entries, mebibytes, usage.folder));
  }
  return Print(absl::StrFormat(
      "folder   %s\nentries  %d\nsize     %.1f MiB, of at most %d\n",
      usage.folder, usage.entries, mebibytes, kMaxKernelCacheBytes >> 20));
}

}  // namespace graft::command
