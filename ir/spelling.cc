#include "graft/ir/spelling.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace graft {
namespace {

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1,
                                        std::vector<size_t>(b.size() + 1));
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string DidYouMean(absl::string_view word,
                       absl::Span<const absl::string_view> choices) {
  constexpr size_t kLongestWord = 100;
  if (word.size() > kLongestWord) return "";
  absl::string_view best;
  // Twice the distance, so that an abbreviation can rank between 0 and 1 edits.
  size_t best_score = 2 * std::max<size_t>(1, (word.size() + 1) / 3) + 1;
  for (const absl::string_view choice : choices) {
    if (choice.size() > kLongestWord) continue;
    const bool abbreviates = word.size() >= 3 && absl::StartsWith(choice, word);
    const size_t score = abbreviates ? 1 : 2 * EditDistance(word, choice);
    if (score < best_score) {
      best = choice;
      best_score = score;
    }
  }
  return best.empty() ? "" : absl::StrCat("; did you mean '", best, "'?");
}

}  // namespace graft
