#include "graft/ir/formats/stablehlo/origin.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "graft/ir/formats/stablehlo/scanner.h"
#include "graft/ir/limits.h"

namespace graft::stablehlo {

// Names wrap their child, and a call site starts with its callee, so the answer
// lies on the leftmost path. The limit ends a cycle of aliases.
Origin OriginOf(LocationText location, const FileNode& tree) {
  Origin origin;
  Scanner in(location);
  for (int step = 0; step < kMaxNesting; ++step) {
    if (in.Try("#")) {
      const auto alias = tree.location_aliases.find(in.Word());
      if (alias == tree.location_aliases.end()) break;
      in = Scanner(alias->second);
    } else if (in.At("\"")) {
      std::string text = in.Quoted();
      if (in.Try(":")) {
        origin.source = absl::StrCat(text, ":", in.PeekWord());
        break;
      }
      if (origin.name.empty()) origin.name = std::move(text);
    } else if (in.At("<")) {
      in.Bracketed();
    } else if (!in.Try("(") && !in.Try("[") && !in.TryWord("callsite") &&
               !in.TryWord("fused")) {
      break;
    }
  }
  return origin;
}

Location LocationOf(const OpNode& op, const FileNode& tree,
                    absl::string_view file) {
  const Origin origin = OriginOf(op.location, tree);
  if (origin.source.empty() || origin.name.empty()) {
    return {file, op.line, origin.source};
  }
  return {file, op.line, absl::StrCat(origin.name, " at ", origin.source)};
}

}  // namespace graft::stablehlo
