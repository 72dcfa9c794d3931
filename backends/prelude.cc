#include "graft/backends/prelude.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "graft/ir/op_table.h"

namespace graft {
namespace {

constexpr absl::string_view kPartStart = "\n//#";

struct Part {
  absl::string_view names;  // Empty for a head.
  absl::string_view text;
  bool used = false;
};

// The head comes first.
std::vector<Part> SplitIntoParts(absl::string_view prelude) {
  std::vector<Part> parts;
  for (absl::string_view text : absl::StrSplit(prelude, kPartStart)) {
    const size_t end =
        parts.empty() ? 0 : std::min(text.find('\n'), text.size());
    parts.push_back({text.substr(0, end), text.substr(end), parts.empty()});
  }
  return parts;
}

std::string RepeatForEachOp(absl::string_view prelude) {
  std::string repeated;
  for (const Part& part : SplitIntoParts(prelude)) {
    const absl::string_view name = absl::StripAsciiWhitespace(part.names);
    const std::string text =
        absl::StrCat(name.empty() ? "" : kPartStart, part.names, part.text);
    const int arity = name == "EACH_UNARY_OP"    ? 1
                      : name == "EACH_BINARY_OP" ? 2
                                                 : 0;
    if (arity == 0) {
      repeated += text;
      continue;
    }
    for (const OpInfo& op : AllOps()) {
      if (op.Has(kElementwise) && !op.Has(kComposite | kNeedsType) &&
          op.attributes.empty() && op.operands.least == arity) {
        repeated += absl::StrReplaceAll(text, {{name, op.cpp_name}});
      }
    }
  }
  return repeated;
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Visits the identifiers and numbers outside comments.
template <typename Visitor>
void ForEachWord(absl::string_view code, Visitor visit) {
  for (size_t at = 0; at < code.size();) {
    const size_t start = at++;
    if (IsWordCharacter(code[start])) {
      while (at < code.size() && IsWordCharacter(code[at])) ++at;
      visit(code.substr(start, at - start));
    } else if (code[start] == '/' && code.substr(at, 1) == "/") {
      at = code.find('\n', at);
    }
  }
}

void MarkUsedParts(absl::string_view kernels, std::vector<Part>& parts) {
  absl::flat_hash_map<absl::string_view, std::vector<Part*>> waiting_for;
  std::vector<absl::string_view> unread = {kernels};
  for (Part& part : parts) {
    if (part.used) unread.push_back(part.text);
    ForEachWord(part.names, [&](absl::string_view name) {
      waiting_for[name].push_back(&part);
    });
  }
  while (!unread.empty()) {
    const absl::string_view code = unread.back();
    unread.pop_back();
    ForEachWord(code, [&](absl::string_view word) {
      const auto found = waiting_for.find(word);
      if (found == waiting_for.end()) return;
      for (Part* part : found->second) {
        if (!part->used) unread.push_back(part->text);
        part->used = true;
      }
      waiting_for.erase(found);
    });
  }
}

void AppendCodeLines(absl::string_view text, std::string& source) {
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "//")) {
      absl::StrAppend(&source, line, "\n");
    }
  }
}

}  // namespace

std::string AddPrelude(absl::string_view target_prelude,
                       absl::string_view kernels) {
  const std::string target = RepeatForEachOp(target_prelude);
  std::vector<Part> parts = SplitIntoParts(target);
  const std::vector<Part> shared = SplitIntoParts(ScalarPrelude());
  parts.insert(parts.begin() + 1, shared.begin(), shared.end());
  MarkUsedParts(kernels, parts);

  std::string source = "namespace graft_kernel {\n";
  for (const Part& part : parts) {
    if (!part.used) continue;
    source += '\n';
    AppendCodeLines(part.text, source);
  }
  absl::StrAppend(&source, "\n", kernels, "\n}  // namespace graft_kernel\n");
  return source;
}

}  // namespace graft
