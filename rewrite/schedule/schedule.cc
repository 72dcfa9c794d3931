#include "graft/rewrite/schedule/schedule.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace graft {

std::string Schedule::ToString() const {
  std::vector<std::string> parts;
  if (flatten) parts.emplace_back("flatten");
  for (const auto& [name, split] : splits) {
    std::vector<std::string> factors;
    const auto add = [&](const char* part, const Index& size) {
      if (size != 1)
        factors.push_back(absl::StrCat(part, " ", size.ToString()));
    };
    add("serial", split.serial);
    add(split.has_runs ? "runs of" : "unroll", split.copies);
    add("groups", split.groups);
    add("threads", split.threads);
    add("lanes", split.lanes);
    if (!factors.empty())
      parts.push_back(absl::StrCat(name, ": ", absl::StrJoin(factors, ", ")));
  }
  if (staging.longest_row > 0) {
    parts.push_back(absl::StrCat("stage rows of up to ", staging.longest_row,
                                 staging.in_registers ? " in registers" : ""));
  }
  if (arrays_in_shared_memory) parts.emplace_back("arrays in shared memory");
  return parts.empty() ? "serial" : absl::StrJoin(parts, "; ");
}

int GroupSize(const Schedule& schedule) {
  int threads = 1;
  for (const auto& [name, split] : schedule.splits)
    threads = std::max(threads, split.threads);
  return threads;
}

}  // namespace graft
