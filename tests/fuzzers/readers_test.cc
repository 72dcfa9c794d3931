// Replays the fuzzers' seeds, and every input that once showed a fault.

#include "tests/fuzzers/readers.h"

#include <string>
#include <vector>

#include "tests/fuzzers/seeds.h"
#include "tests/support/testing.h"

namespace graft::fuzzers {
namespace {

TEST(ReadersTest, AcceptTheirSeeds) {
  for (const Reader& reader : Readers()) {
    const std::vector<std::string> seeds = reader.seeds();
    EXPECT_FALSE(seeds.empty()) << reader.name;
    for (const std::string& seed : seeds) {
      ASSERT_OK_AND_ASSIGN(const bool accepts, reader.check(seed));
      EXPECT_TRUE(accepts) << reader.name << ": " << seed;
    }
  }
}

TEST(ReadersTest, PassOnWhatOnceFailed) {
  int count = 0;
  for (const Reader& reader : Readers()) {
    for (const std::string& input : FoundInputs(reader.name)) {
      EXPECT_OK(reader.check(input)) << reader.name << ": " << input;
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace graft::fuzzers
